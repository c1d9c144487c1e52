"""Where the parts of a picture go. Pure; templates/index/pictures/ turns each layout into SVG."""
