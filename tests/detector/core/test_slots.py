import numpy as np
import pytest

from detector.core.slots import Slots
from detector.core.strings import Strings
from detector.errors import FormatError


class Notes(Slots):
    def __init__(self, model="0123456789abcdef", width=2):
        self.counts, self.texts, self.width = np.zeros(0, "i8"), Strings("u1"), width
        super().__init__(model, width, (self.counts,), (self.texts,))

    def add(self, count):
        slot = self.open()
        self.counts[slot], self.texts[slot] = count, b"x" * count
        self.pools.write(np.array([slot]), np.ones((1, 4, self.width), np.float32))
        return slot

    def read(self, slot):
        return (
            self.counts[slot],
            self.pools.read(np.array([slot]))[0, -1].tolist(),
            self.texts[slot],
        )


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


def test_pools_come_back_whichever_of_them_are_alike():
    notes, other, rng = Notes(width=1), Notes(width=1), np.random.default_rng(0)
    slots = np.array([notes.open() for _ in range(100)])
    for _ in range(3):
        values = rng.integers(2, size=(100, 4, 1)).astype(np.float32)
        notes.pools.write(slots, values)
        loaded = np.array([other.load(notes.dump(slot)) for slot in slots])
        assert notes.pools.read(slots).tolist() == other.pools.read(loaded).tolist()
        assert notes.pools.read(slots).tolist() == values.tolist()
