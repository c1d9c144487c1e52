"""Scopes, imports, fixtures and names in strings."""

from index.resolve.model import Imported, Reason
from tests.support.resolving import check, resolver_of, symbol_of


def test_aliases_and_reexports():
    resolver = check("""
        --- farm/__init__.py
        from .soil import dig, dig as till
        --- farm/soil.py
        def dig(): ...
        plough = dig
        --- main.py
        from farm.soil import dig as d, plough
        import farm.soil as s  #> soil static farm/soil.py
        import farm.soil
        from farm import till as t
        d()              #> d static farm/soil.py:dig
        s.dig()          #> dig static farm/soil.py:dig; s static farm/soil.py
        farm.dig()       #> dig static farm/soil.py:dig
        farm.soil.dig()  #> dig static farm/soil.py:dig
        t()              #> t static farm/soil.py:dig
        plough()         #> plough static farm/soil.py:dig
        def f():
            local = s.dig
            local()      #> local static farm/soil.py:dig
        --- other.py
        def dig(): ...
        dig()            #> dig static other.py:dig
    """)
    assert "other.py" not in {use.path for use in resolver.references(symbol_of(resolver, "farm/soil.py:dig"))}
    assert [use.reference.line for use in resolver.references(symbol_of(resolver, "farm/soil.py:plough"))] == [1, 10]


def test_scopes_and_shadowing():
    check("""
        --- a.py
        def dig(): ...
        def parameter(dig):
            dig()  #> dig dynamic (local)
        def assigned_later():
            dig()  #> dig dynamic (local)
            dig = unknown()
        def nested():
            def dig(): ...
            return lambda: dig()  #> dig static a.py:nested.dig
        def comprehension(tools):
            [dig() for dig in tools]  #> dig dynamic
            dig()  #> dig static a.py:dig
        class Farm:
            before = dig()  #> dig static a.py:dig
            def dig(self):
                dig()  #> dig static a.py:dig
            after = dig(1)  #> dig static a.py:Farm.dig
        def count():
            global total
            total = len([])  #> len external
        print(total)  #> total static a.py:total
        def open(): ...
        open()  #> open static a.py:open
        nowhere()  #> nowhere unresolved (undefined_name)
    """)


def test_alternatives_are_never_settled_by_order():
    check("""
        --- fast.py
        def dig(): ...
        --- slow.py
        def dig(): ...
        --- a.py
        try:
            from fast import dig
        except ImportError:
            from slow import dig
        dig()  #> dig ambiguous fast.py:dig slow.py:dig
        from slow import dig
        dig()  #> dig static slow.py:dig
        --- b.py
        try:
            from fast import dig
        except ImportError:
            dig = None
        dig()  #> dig static fast.py:dig
        --- c.py
        from fast import *
        from slow import *
        dig()  #> dig ambiguous fast.py:dig slow.py:dig
    """)


def test_star_imports():
    check("""
        --- a.py
        __all__ = ["shown", "gone"]  #> shown dynamic a.py:shown; gone dynamic (missing_member)
        def shown(): ...
        def hidden(): ...
        --- b.py
        from a import *
        from c import *
        def _private(): ...
        --- c.py
        from b import *
        shown()     #> shown static a.py:shown
        hidden()    #> hidden unresolved (undefined_name)
        _private()  #> _private unresolved
        --- d.py
        from os.path import *
        join()      #> join external
    """)


def test_layouts():
    check("""
        --- pyproject.toml
        [tool.pytest.ini_options]
        pythonpath = ["tools"]
        --- tools/kit.py
        --- src/shop/__init__.py
        --- src/shop/json.py
        --- src/shop/deep/orders.py
        import json  #> json external
        from .. import json  #> json static src/shop/json.py
        from ..... import far  #> far unresolved (missing_module)
        --- src/space/plugin/a.py
        --- packages/billing/src/billing/__init__.py
        --- one/twin/__init__.py
        --- two/twin/__init__.py
        --- tests/data/yaml/__init__.py
        --- tests/helpers.py
        --- tests/unit/test_a.py
        from shop.deep import orders  #> orders static src/shop/deep/orders.py
        from space.plugin import a  #> a static src/space/plugin/a.py
        import kit  #> kit static tools/kit.py
        import helpers  #> helpers static tests/helpers.py
        import billing  #> billing static packages/billing/src/billing/__init__.py
        import twin  #> twin ambiguous one/twin/__init__.py two/twin/__init__.py
        import yaml  #> yaml external
    """)


def test_what_dangles():
    resolver = check("""
        --- shop/__init__.py
        --- shop/lazy.py
        def __getattr__(name): ...
        --- shop/orders.py
        class Order:
            def pay(self): ...
        class Proxy:
            def __getattr__(self, name): ...
        class Mixin:
            def run(self):
                self.supplied()  #> supplied ambiguous shop/orders.py:Whole.supplied
        class Whole(Mixin):
            def supplied(self): ...
            def total(self): ...
        --- main.py
        from shop.gone import a  #> a unresolved (missing_module)
        from shop.orders import b  #> b unresolved (missing_member)
        from shop import orders, lazy
        import requests
        orders.c()  #> c unresolved (missing_member)
        orders.Order().total()  #> total unresolved (missing_member)
        orders.Proxy().d()  #> d dynamic
        lazy.e()  #> e unresolved (unknown_receiver)
        order = orders.Order()
        order.note = 1
        print(order.note)  #> note dynamic
    """)
    assert [resolver.imported("main.py", number) for number in (0, 1, 2, 4)] == [
        Imported("unresolved"),
        Imported("static", ("shop/orders.py",)),
        Imported("static", ("shop/orders.py",)),
        Imported("external"),
    ]


def test_names_in_strings_are_dynamic():
    resolver = check("""
        --- shop/__init__.py
        --- shop/pay.py
        def charge(): ...
        class Card:
            def on_paid(self): ...
            def handle(self, event):
                getattr(self, "on_" + event)()  #> getattr dynamic shop/pay.py:Card.on_paid
                getattr(self, event)()  #> getattr dynamic
                getattr(self, "on_paid")()  #> on_paid dynamic shop/pay.py:Card.on_paid
        --- shop/orders.py
        from shop.pay import charge
        --- settings.py
        from shop import pay
        BACKEND = "shop.pay.Card"  #> Card dynamic shop/pay.py:Card
        ENTRY = "shop.pay:charge"  #> charge dynamic shop/pay.py:charge
        mock.patch("shop.orders.charge")  #> charge dynamic shop/pay.py:charge
        mock.patch("shop.orders.gone")  #> gone dynamic (missing_member)
        mock.patch.object(pay, "charge")  #> charge dynamic shop/pay.py:charge
        --- noise.py
        print("shop.html", "shop.logger", "example.info")
    """)
    assert [use.reference.name for use in resolver.outgoing("noise.py")] == ["print"]
    lines = [use.reference.line for use in resolver.references(symbol_of(resolver, "shop/pay.py:Card.on_paid"))]
    assert lines == [5, 7]
    assert len(resolver.references(symbol_of(resolver, "shop/pay.py:charge"))) == 4


def test_fixtures():
    check("""
        --- shop.py
        class Cart:
            def add(self): ...
        class Till:
            def add(self): ...
        --- plugin.py
        @pytest.fixture
        def plugged(): ...
        --- conftest.py
        import pytest, shop
        pytest_plugins = ["plugin"]
        @pytest.fixture
        def cart():
            yield shop.Cart()
        @pytest.fixture(name="till")
        def make_till():
            return shop.Till()
        --- tests/conftest.py
        @pytest.fixture
        def cart(cart):  #> cart static conftest.py:cart
            return cart
        --- tests/test_a.py
        def test_a(cart, till, tmp_path):  #> cart static tests/conftest.py:cart; till static conftest.py:make_till
            cart.add()  #> add static shop.py:Cart.add
            till.add()  #> add static shop.py:Till.add
            tmp_path.add()  #> add external
        @pytest.mark.usefixtures("plugged")  #> plugged static plugin.py:plugged
        @pytest.mark.parametrize("cart, n", [])
        def test_b(cart, n):
            cart.add()  #> add ambiguous shop.py:Cart.add shop.py:Till.add
        class TestC:
            @pytest.fixture
            def cart(self, till): return till
            def test_c(self, cart):
                cart.add()  #> add static shop.py:Till.add
    """)


def test_cycles_end():
    check("""
        --- a.py
        from b import x, B
        class A(B):
            def f(self):
                self.g()  #> g static b.py:B.g
        p = q
        q = p
        def r(): return r().s
        x.y  #> y unresolved
        r().t  #> t unresolved
        --- b.py
        from a import x, A
        class B(A):
            def g(self):
                self.f()  #> f static a.py:A.f
    """)


def test_the_depth_limit_does_not_depend_on_earlier_questions():
    files = {f"m{number}.py": f"from m{number + 1} import dig" for number in range(300)} | {"m300.py": "def dig(): ..."}
    importers, forwards, backwards = list(files)[:-1], resolver_of(files), resolver_of(files)
    answers = [forwards.resolve(path, 0) for path in importers]
    assert answers == [backwards.resolve(path, 0) for path in reversed(importers)][::-1]
    assert (answers[0].reason, answers[-30].kind) == (Reason.TOO_DEEP, "static")


def test_a_dense_knot_of_values_ends():
    names = [f"f{number}" for number in range(11)]
    calls = " or ".join(f"{name}()" for name in names)
    check("--- a.py\n" + "".join(f"def {name}(): return {calls}\n" for name in names) + "f0().x  #> x unresolved\n")
