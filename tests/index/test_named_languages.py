import pytest

from index.languages.registry import EXTRACTORS, indexed_language
from tests.support.resolving import check, label, resolver_of, symbol_of

# In each, `Plot` extends `Base`, and `Plot.dig` takes two parameters and calls `sow` with one of them.
SOURCES = {
    "a.rs": """
        trait Base { fn dig(&self); }
        struct Plot;
        impl Base for Plot {
            /// Turns it.
            fn dig(depth: u8, wet: bool) { println!("{}", wet); tools::sow(depth) }
        }
        fn sow() {}""",
    "A.java": """
        interface Base { void dig(); }
        class Plot implements Base {
            Plot() {}
            /** Turns it. */
            @Override public void dig(int depth, String... wet) { this.sow(depth); }
            void sow() {}
        }""",
    "a.cpp": """
        class Base { virtual void dig(); };
        class Plot : public Base { };
        // Turns it.
        void Plot::dig(int depth, bool *wet = 0) { tools->sow(depth); }
        void sow() {}""",
    "A.cs": """
        interface Base { void dig(); }
        class Plot : Base {
            /// Turns it.
            [Logged] public void dig(int depth, params bool[] wet) { tools?.sow<int>(depth); }
            void sow() {}
        }""",
    "a.rb": """
        class Base; def dig; end; end
        class Plot < Base
          # Turns it.
          def dig(depth, wet: false); sow depth; end
          def sow; end
        end""",
    "a.php": """<?php
        interface Base { function dig(); }
        class Plot implements Base {
            /** Turns it. */
            public function dig(int $depth, $wet = false) { $this->sow($depth); }
            function sow() {}
        }""",
    "a.kt": """
        interface Base {
            fun dig()
        }
        class Plot : Base {
            /** Turns it. */
            override fun dig(depth: Int, wet: Boolean = false) { tools.sow(depth) }
            fun sow() {}
        }""",
}


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_calls_and_bases(path):
    resolver = resolver_of({path: SOURCES[path]})
    dig = symbol_of(resolver, f"{path}:Plot.dig")
    definition = resolver.definition(dig)
    assert EXTRACTORS[indexed_language(path)].by_name
    assert (definition.kind, definition.docstring) == ("method", "Turns it.")
    assert [parameter.name for parameter in definition.parameters] == ["depth", "wet"]
    inside = {use.reference.name: use for use in resolver.outgoing(path) if use.reference.within == dig.number}
    assert not {"depth", "wet", "dig"} & set(inside)
    call = inside["sow"]
    assert (call.reference.kind, call.reference.arguments.positional) == ("call", 1)
    assert (call.resolution.kind, call.resolution.reason) == ("ambiguous", "by_name")
    assert resolver.references(call.resolution.targets[0]) == [call]
    assert resolver.overrides(symbol_of(resolver, f"{path}:Base.dig")) == [dig]
    assert dig in resolver.members(symbol_of(resolver, f"{path}:Plot"))


def test_names_match_within_a_family_of_languages():
    check("""
        --- soil.c
        int dig(int depth) { return depth; }
        --- main.cpp
        struct A { static void make() {} };
        struct B { static void make() {} };
        int main() {
          dig(1);      //> dig ambiguous soil.c:dig (by_name)
          A::make();   //> make ambiguous main.cpp:A.make (by_name)
          x.make();    //> make ambiguous main.cpp:A.make main.cpp:B.make
          printf("");  //> printf unresolved (by_name)
        }
        --- other.rs
        fn dig() {}
        fn main() { assert!(dig()) }  //> dig ambiguous other.rs:dig
        --- plot.rb
        class Plot
          attr_reader :size
          def grow = send(:size)  #> size dynamic plot.rb:Plot.size
        end
        Plot.new  #> Plot ambiguous plot.rb:Plot
    """)


def test_imports_name_files_and_are_never_missing():
    resolver = resolver_of(
        {"src/a.c": '#include "a.h"\n#include "b.h"\n#include <stdio.h>', "src/a.h": "", "x/b.h": ""}
    )
    found = [resolver.imported("src/a.c", number) for number in range(3)]
    assert found == [("static", ("src/a.h",)), ("ambiguous", ("x/b.h",)), ("external", ())]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.rs", "#[test]\nfn digs() {}\nfn helper() {}"),
        ("A.java", "class A { @Test void digs() {} void helper() {} }"),
        ("A.cs", "class A { [Fact] void digs() {} void helper() {} }"),
    ],
)
def test_tests_are_marked(path, source):
    definitions = resolver_of({path: source}).source.facts(path).definitions
    assert [found.name for found in definitions if "test" in found.modifiers] == ["digs"]


def test_deep_nesting_keeps_its_references():
    resolver = resolver_of({"a.c": "int f() { return " + "f(" * 2000 + ")" * 2000 + "; }"})
    uses = resolver.references(symbol_of(resolver, "a.c:f"))
    assert (len(uses), label(resolver, uses[0].resolution.targets[0])) == (2000, "a.c:f")
