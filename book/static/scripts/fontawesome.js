// Empty on purpose. It replaces 1.5 MB of the theme's icons, which its style sheet also draws from a font.
void 0;
