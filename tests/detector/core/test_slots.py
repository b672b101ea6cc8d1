import numpy as np
import pytest

from detector.core.slots import Slots, pools_dtype
from detector.core.strings import Strings
from detector.errors import FormatError


class Notes(Slots):
    def __init__(self, model="0123456789abcdef", width=2):
        self.counts, self.learned = np.zeros(0, "i8"), np.zeros(0, pools_dtype("depth", width))
        self.texts = Strings("u1")
        super().__init__(model, (self.counts, self.learned), (self.texts,))

    def add(self, count):
        slot = self.open()
        self.counts[slot], self.learned["values"][slot], self.texts[slot] = count, 1, b"x" * count
        return slot

    def read(self, slot):
        return self.counts[slot], self.learned["values"][slot, 0].tolist(), self.texts[slot]


def test_sessions_keep_their_state_while_the_slots_grow():
    notes, other = Notes(), Notes()
    slots = [notes.add(count) for count in range(300)]
    for count, slot in enumerate(slots):
        assert other.read(other.load(notes.dump(slot))) == (count, [1, 1], b"x" * count)


def test_a_slot_that_is_used_again_holds_nothing_of_its_last_session():
    notes = Notes()
    notes.close(slot := notes.add(3))
    assert (notes.open(), notes.read(slot)) == (slot, (0, [0, 0], b""))


def test_another_model_takes_over_all_but_what_was_learned():
    old, new = Notes(), Notes("fedcba9876543210", width=3)
    assert new.read(new.load(old.dump(old.add(2)))) == (2, [0, 0, 0], b"xx")


def test_a_change_to_any_stored_byte_of_a_session_is_refused():
    notes = Notes()
    state = notes.dump(notes.add(5))
    for at in range(17, len(state)):  # Past the format and the model.
        with pytest.raises(FormatError, match="damaged"):
            notes.load(state[:at] + bytes([state[at] ^ 1]) + state[at + 1 :])
