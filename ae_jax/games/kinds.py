"""The names of tasks and action sets, for the parts that must start without an emulator."""

import re

QUESTS = ("demo", "egg", "troll")
OPEN_GAMES = {"zork": "a3", "game": "dictionary"}  # with their default actions
GAME_TASKS = (*QUESTS, *OPEN_GAMES)
TEMPLATES = "templates"
DICTIONARY = re.compile(r"dictionary(?::(\d{1,9}))?")  # as a value of --actions
