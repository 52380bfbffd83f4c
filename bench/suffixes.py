"""The endings of the names of footage files, in lower case."""

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp"),
    *(".tif", ".tiff", ".webp", ".pgm", ".ppm", ".avif"),
)
VIDEO_SUFFIXES = (
    *(".avi", ".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".flv"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".ts", ".wmv", ".ogv", ".gif"),
    *(".asf", ".vob", ".m2v", ".m2t", ".3g2", ".f4v"),
    *(".dav", ".264", ".h264", ".265", ".h265", ".hevc"),
)
