import unittest

from wordkit.words import words


class Words(unittest.TestCase):
    def test_punctuation_is_left_out(self):
        self.assertEqual(words("Good night, moon!"), ["Good", "night", "moon"])
