"""Reading pictures and videos, and cutting crops out of them. Nothing here finds a face."""
