# Publishes the site. First, in the repository's settings, set Pages > Source to "GitHub Actions".
name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

concurrency:
  group: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - id: pages
        uses: actions/configure-pages@v6

      - name: Build the site
        env:
          SITE_URL: ${{ steps.pages.outputs.base_url }}
          COLAB_URL: https://colab.research.google.com/github/${{ github.repository }}/blob/colab-copies
        run: make site OPTIONS="--url $SITE_URL --colab-url $COLAB_URL"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: build/site
      - id: deploy
        uses: actions/deploy-pages@v5

      # Colab opens a notebook from a repository, and not from a site. This branch is replaced each time.
      - name: Put the Colab copies on a branch
        env:
          GIT_WORK_TREE: build/site/colab
        run: |
          git read-tree --empty
          git add --all
          commit=$(git -c user.name=pages -c user.email= commit-tree -m "Colab copies of $GITHUB_SHA" "$(git write-tree)")
          git push --force origin "$commit:refs/heads/colab-copies"
