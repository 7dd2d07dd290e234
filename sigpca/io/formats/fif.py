from .vendors import read as read
