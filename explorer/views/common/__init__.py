"""The scene, and the drawing code that several views share."""
