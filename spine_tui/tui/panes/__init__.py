"""The widgets of the main screen. It may import `tui` and what it may."""
