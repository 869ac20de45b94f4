"""Icons, the theme and presets."""
