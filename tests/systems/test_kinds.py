from covey import compiled, packed
from tests.internals import Binding, Parameter, signature


@packed
class Tally:
    total: int = 0


class Answer: ...


class AnswerParameter(Parameter):
    annotation = Answer

    def value(self, dt):
        return 42

    def binding(self):
        return AnswerBinding(self.name)


class AnswerBinding(Binding):
    width = 1

    def cells(self):
        return (42,)

    def argument(self, loop, at):
        return f"load(header, {at})"


def test_a_kind_needs_only_its_own_classes_and_a_place_in_the_registry(world, monkeypatch):
    def count(answer: Answer, tally: Tally):
        tally.total += answer

    @compiled
    def count_natively(answer: Answer, tally: Tally):
        tally.total += 100 * answer

    monkeypatch.setattr(signature, "KINDS", (AnswerParameter, *signature.KINDS))
    entity = world.spawn(Tally())
    world.add_system(count)
    world.add_system(count_natively)
    world.step()
    assert entity[Tally].total == 4242
