"""From what a real server did to its step costs.

`residuals` scores a guess, `search` improves it, `costs` settles ties, and `fit` says how far to trust the result.
"""
