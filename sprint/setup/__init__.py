"""`sprint init`: detecting a project's commands and writing its settings."""
