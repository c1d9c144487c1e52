"""What stands before the dot."""

import textwrap

import pytest

from tests.support.resolving import check, label, symbol_of

TWO_CLASSES = """
--- a.py
from typing import *
import contextlib, copy
class Cart:
    def add(self): ...
class Till:
    def add(self): ...
"""
CART = "  #> add static a.py:Cart.add"
TILL = "  #> add static a.py:Till.add"
EITHER = "  #> add ambiguous a.py:Cart.add a.py:Till.add"

CASES = {
    "constructors": f"""
        def f():
            x = Cart()
            x.add(){CART}
            x = Till()
            x.add(){TILL}
    """,
    "branches and loops": f"""
        def f(x, flag):
            if flag: x = Cart()
            else: x = Cart()
            x.add(){CART}
            while flag:
                x.add(){EITHER}
                x = Till()
                x.add(){TILL}
    """,
    "annotations": f"""
        Carts = list[Cart]
        def f(a: Cart, b: "Optional[Cart]", c: Cart | None, d: Union[Cart, Till], e: type[Cart], g: Any, *h: Cart):
            a.add(), b.add(), c.add(), e().add(), h[0].add(){CART}
            d.add(), g.add(){EITHER}
        def g(a: Carts, b: dict[str, Till], c: tuple[Cart, Till], d: Callable[[int], Cart], e: tuple[Cart, ...]):
            [x.add() for x in sorted(a)], d(1).add(), e[1].add(){CART}
            for key, value in b.items():
                value.add(), b.get(key).add(), c[1].add(){TILL}
    """,
    "results": f'''
        def declared() -> Cart: ...
        def inferred(): return Cart(), Till()
        async def later() -> Till: ...
        def documented(x):
            """:type x: Cart"""
            x.add(){CART}
        async def f(x):
            cart, till = inferred()
            declared().add(), cart.add(), copy.copy(cart).add(), cast("Cart", x).add(){CART}
            till.add(), (await later()).add(){TILL}
    ''',
    "attributes": f"""
        class Shop:
            spare = None
            def __init__(self, till: Till):
                self.cart, self.till = Cart(), till
                self.spare = Till()
            @property
            def current(self): return self.cart
        class Branch(Shop):
            def f(self):
                self.cart.add(), self.current.add(){CART}
                self.till.add(), self.spare.add(){TILL}
    """,
    "filled containers": f"""
        class Shop:
            @classmethod
            def setUpClass(cls): cls.till = Till()
            def __init__(self): self.carts = {{}}
            def open(self, key): self.carts[key] = Cart()
            def f(self, key):
                self.carts[key].add(){CART}
                tills = []
                tills.append(self.till)
                tills.pop().add(){TILL}
                mixed = [Cart()]
                mixed.extend(tills)
                mixed[0].add(){EITHER}
    """,
    "context managers": f"""
        class Door:
            def __enter__(self): return Till()
        @contextlib.contextmanager
        def shopping():
            yield Cart()
        with shopping() as cart, Door() as till:
            cart.add(){CART}
            till.add(){TILL}
    """,
    "type tests": f"""
        def f(x, y):
            if isinstance(x, Cart) and x.add():{CART}
                x.add(){CART}
            x.add(){EITHER}
            match y:
                case Cart(): y.add(){CART}
            if not isinstance(x, Till):
                return
            x.add(){TILL}
    """,
    "generics and self": f"""
        T = TypeVar("T")
        class Box(Generic[T]):
            def take(self) -> T: ...
        class Carts(Box[Cart]): ...
        def make[K](kind: type[K]) -> K: ...
        class Base:
            def same(self): return self
            def typed(self) -> Self: ...
            @classmethod
            def new(cls): return cls()
        class Mixed(Base, Till): ...
        def f(box: Box[Till]):
            Carts().take().add(), make(Cart).add(){CART}
            box.take().add(), Mixed.new().same().typed().add(){TILL}
    """,
    "overloads and decorators": f"""
        @overload
        def make(a) -> Cart: ...
        @overload
        def make(a, b) -> Till: ...
        def make(a, b=None): ...
        def command(function): return Cart()
        @command
        def main(): ...
        make(1).add(), main.add(){CART}
        make(1, b=2).add(){TILL}
    """,
    "what callers pass": f"""
        class Shop:
            def __init__(self, cart): self.cart = cart
            def f(self): self.cart.add(){CART}
        def one(till): till.add(){TILL}
        def both(thing): thing.add(){EITHER}
        def callback(thing): thing.add(){EITHER}
        Shop(Cart()), one(till=Till()), both(Cart()), both(Till()), callback(Cart()), map(callback, [])
    """,
    "foreign receivers": """
        def f(a: set[Cart]):
            a.add(), set().add(), {1}.add()  #> add external
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_receivers(case):
    check(TWO_CLASSES + textwrap.dedent(CASES[case]))


def test_a_shared_name_is_no_proof():
    check("""
        --- a.py
        import requests
        class Store:
            def get(self): ...
        def f(response):
            response.get()  #> get ambiguous a.py:Store.get (unknown_receiver)
            requests.get()  #> get external
    """)


def test_inheritance():
    resolver = check("""
        --- base.py
        import abc
        class Base(abc.ABC):
            def __init__(self): ...
            def save(self): return 1
            @abc.abstractmethod
            def run(self): ...
            def go(self):
                self.save()  #> save static base.py:Base.save
                self.run()  #> run ambiguous base.py:Base.run heirs.py:Right.run (overridden)
        --- heirs.py
        from base import Base as Root
        class Left(Root): ...
        class Right(Root):
            def save(self): return 2
            def run(self): ...
        class Both(Left, Right):
            def save(self):
                super().save()  #> save static heirs.py:Right.save
                super(Right, self).save()  #> save static base.py:Base.save
                self.go()  #> go static base.py:Base.go
        class Foreign(dict):
            def f(self):
                self.save()  #> save external
        Both()  #> Both static heirs.py:Both
    """)

    def ask(question, wanted):
        return [label(resolver, found) for found in question(symbol_of(resolver, wanted))]

    assert ask(resolver.bases, "heirs.py:Both") == ["heirs.py:Left", "heirs.py:Right"]
    assert ask(resolver.subclasses, "base.py:Base") == ["heirs.py:Left", "heirs.py:Right", "heirs.py:Both"]
    assert ask(resolver.overrides, "base.py:Base.save") == ["heirs.py:Right.save", "heirs.py:Both.save"]
    assert sorted(ask(resolver.overridden, "heirs.py:Both.save")) == ["base.py:Base.save", "heirs.py:Right.save"]
    assert ask(resolver.members, "heirs.py:Right") == ["heirs.py:Right.save", "heirs.py:Right.run"]
    assert ask(resolver.constructor, "heirs.py:Both") == ["base.py:Base.__init__"]
    assert ask(resolver.unimplemented, "heirs.py:Left") == ["base.py:Base.run"]
    assert ask(resolver.unimplemented, "heirs.py:Both") == []


def test_calls_through_values_are_dynamic():
    check("""
        --- a.py
        def dig(): ...
        class Job:
            def __init__(self, callback):
                self.callback = callback
            def run(self):
                self.callback()  #> callback dynamic a.py:Job.callback
                for step in [dig]:
                    step()  #> step dynamic a.py:dig
            @classmethod
            def new(cls):
                return cls()  #> cls dynamic a.py:Job
    """)


def test_assignment_goes_through_an_inherited_property():
    check("""
        --- a.py
        class Base:
            @property
            def size(self): ...
            @size.setter
            def size(self, value): ...
        class Heir(Base):
            def f(self):
                self.size = 1  #> size static a.py:Base.size
                return self.size  #> size static a.py:Base.size
    """)


def test_a_method_of_a_foreign_base_may_be_overridden_below():
    check("""
        --- a.py
        from collections.abc import Mapping
        class Session(Mapping): ...
        class Signed(Session):
            def get(self, key):
                return super().get(key)  #> get external
        class Other(Mapping):
            def get(self, key): ...
            def items(self): ...
        def f(session: Session):
            session.get("a")  #> get ambiguous a.py:Signed.get
            session.items()  #> items external
    """)


def test_a_decorated_function_is_an_object_of_what_its_decorator_makes():
    resolver = check("""
        --- a.py
        from typing import Any, Callable
        class Group:
            def command(self): ...
        class Nested(Group):
            def parent(self): ...
        def group() -> Callable[[Any], Group]: ...
        @group()
        def cli(): ...
        cli.command()  #> command static a.py:Group.command
        cli.parent()  #> parent ambiguous a.py:Nested.parent
    """)
    [receiver] = resolver.receivers("a.py", resolver.outgoing("a.py")[-1].reference)
    assert (receiver.kind, label(resolver, receiver.symbol)) == ("instance", "a.py:Group")


@pytest.mark.parametrize(
    "other_caller",
    [
        "class Raker(Worker):\n    def __init__(self): super().__init__(Rake())",
        "class Raker(Worker):\n    def __init__(self): Worker.__init__(self, Rake())",
        "class Sub(Worker): ...\nclass Below(Sub): ...\nBelow(Rake())",
        "class Sub(Worker):\n    @classmethod\n    def raking(cls): return cls(Rake())",
        "from farm import Worker as Hand\nHand(Rake())",
        "Hand = Worker\nHand(Rake())",
    ],
)
def test_a_parameter_holds_what_each_way_of_calling_passes(other_caller):
    worker = """
        --- farm.py
        class Spade:
            def use(self): return 1
        class Rake:
            def use(self): return 2
        class Worker:
            def __init__(self, tool):
                tool.use()  #> use ambiguous farm.py:Rake.use farm.py:Spade.use
        Worker(Spade())
        --- other.py
        from farm import Rake, Worker
    """
    check(f"{textwrap.dedent(worker)}{other_caller}\n")


def test_no_value_is_dropped_on_its_way():
    check("""
        --- farm.py
        class Spade:
            def use(self): return 1
        class Rake:
            def use(self): return 2
        def low(tool):
            tool.use()  #> use ambiguous farm.py:Rake.use farm.py:Spade.use
        def middle(tool): low(tool)
        def top(tool): middle(tool)
        low(Spade())
        top(Rake())
        class Box:
            def __init__(self, held): self.held = held
            def tip(self): last(self.held)
        def last(tool):
            tool.use()  #> use ambiguous farm.py:Rake.use farm.py:Spade.use
        def pack(tool): Box(tool or None).tip()
        last(Spade())
        pack(Rake())
        def again(tool):
            tool.use()  #> use static farm.py:Spade.use
            again(tool)
        again(Spade())
        {"a": Spade()}.get("b", Rake()).use()  #> use ambiguous farm.py:Rake.use farm.py:Spade.use
        {"a": Spade()}.get("b", None).use()  #> use static farm.py:Spade.use
    """)
