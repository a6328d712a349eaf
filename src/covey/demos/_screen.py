"""The layout that the demos share: a bar at the top, one at the bottom, and the view between.

Input is read against it, headless too, so this module does not import pygame.
"""

SIZE = (1280, 720)
TITLE_HEIGHT = 48
KEYS_HEIGHT = 40
VIEW_WIDTH, VIEW_HEIGHT = SIZE[0], SIZE[1] - TITLE_HEIGHT - KEYS_HEIGHT
VIEW_TOP = TITLE_HEIGHT
