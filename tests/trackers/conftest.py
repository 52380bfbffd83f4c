import cv2
import numpy as np
import pytest


@pytest.fixture(scope="module")
def stage(layouts):
    """A 200×100 picture with faces given as (person, x, side), the last in front."""

    def draw(frame, *faces, room=0):
        walls = np.random.default_rng(room).integers(40, 200, (3, 7, 3), np.uint8)
        image = cv2.resize(walls, (400, 100))
        for person, x, side in faces:
            half = side * 3 // 4
            head = layouts.picture(person, frame=frame, side=2 * half, box=side)
            oval = cv2.ellipse(np.zeros_like(head), (half, half), (side // 2, half), 0, 0, 360, (1, 1, 1), -1)
            np.copyto(image[50 - half : 50 + half, 100 + x - half : 100 + x + half], head, where=oval > 0)
        return image[:, 100:300].copy()

    return draw
