"""Models of hardware that several tools may use. They hold no experiment."""
