import pytest

from index.languages.registry import extract
from tests.support.resolving import check, label, resolver_of, symbol_of


def test_imports_follow_modules_workspaces_and_replacements():
    check("""
        --- go.work
        use (./farm ./tools)
        --- tools/go.mod
        module example.com/tools/v2
        --- tools/hoe.go
        package tools
        func Hoe() {}
        --- forks/rake/rake.go
        package rake
        func Rake() {}
        --- farm/go.mod
        module example.com/farm // the farm
        replace other.org/rake v1.0.0 => ../forks/rake
        --- farm/go-soil/soil.go
        package earth
        func Dig() {}
        --- farm/seed/seed.go
        package seed
        func Sow() {}
        --- farm/main.go
        package main
        import (
            "fmt"
            "example.com/farm/go-soil"
            . "example.com/farm/seed"
            t "example.com/tools/v2"
            "example.com/farm/gone"  //> gone unresolved (missing_module)
            "gopkg.in/yaml.v3"
            "other.org/rake"
        )
        func main() {
            earth.Dig()             //> Dig static farm/go-soil/soil.go:Dig
            earth.Fill()            //> Fill unresolved (missing_member)
            Sow()                   //> Sow static farm/seed/seed.go:Sow
            t.Hoe()                 //> Hoe static tools/hoe.go:Hoe
            rake.Rake()             //> Rake static forks/rake/rake.go:Rake
            fmt.Errorf("").Error()  //> Errorf external; Error external
            yaml.Marshal(lost)      //> Marshal external; lost unresolved (undefined_name)
        }
    """)


def test_packages_twins_and_shadowing():
    check("""
        --- go.mod
        module farm
        --- open_windows.go
        package farm
        func open() {}
        --- open_other.go
        //go:build !windows
        package farm
        func open() {}
        --- use_linux.go
        package farm
        func a() { open() }  //> open static open_other.go:open
        --- use.go
        package farm
        func Dig() { open() }  //> open ambiguous open_other.go:open open_windows.go:open
        func b() {
            later := func() { Dig() }  //> Dig static use.go:Dig
            Dig := Dig                 //> Dig static use.go:Dig
            Dig()                      //> Dig dynamic (local)
        }
        --- export_test.go
        package farm
        var Open = a
        --- use_test.go
        package farm_test
        import "farm"
        func Dig() {}
        func c() { Dig() }        //> Dig static use_test.go:Dig
        func d() { farm.Open() }  //> Open static export_test.go:Open
    """)


@pytest.mark.parametrize(
    "code",
    [
        "func f(c *Corn) { c.Pick() }",
        "func f() { c := &Corn{}; c.Pick() }",
        "func f() { new(Corn).Pick() }",
        "func f() { Corn.Pick(Corn{}) }",
        "func get() (Bean, Corn); func f() { _, c := get(); c.Pick() }",
        "func f() (c Corn) { c.Pick() }",
        "func f(m map[Bean][]Corn) { for _, cs := range m { cs[0].Pick() } }",
        "func f(cs chan Corn) { select { case c, ok := <-cs: c.Pick() } }",
        "func f(x any) { if c, ok := x.(Corn); ok { c.Pick() } }",
        "func f(x any) { switch c := x.(type) { case Bean: case *Corn: c.Pick() } }",
        "type Crib struct{ *Corn; Deep }; type Deep struct{ Bean }; func f(c Crib) { c.Pick() }",
        "type Maize = Corn; func f(c Maize) { c.Pick() }",
        "type Row []Corn; func f(r Row) { append(r, r...)[0].Pick() }",
        "func f() { for _, tt := range []struct{ c Corn }{} { tt.c.Pick() } }",
        "type Box[T any] struct{}; func (b *Box[U]) Get() U; func f(b Box[Corn]) { b.Get().Pick() }",
        "func First[T any](xs []T) T; func f(cs []Corn) { First(cs).Pick() }",
        "func Turn[A, B any](a A, f func(A) B) B; func f(g func(Bean) Corn) { Turn(Bean{}, g).Pick() }",
        "func Make[T any](n int) T; func f() { Make[Corn](1).Pick() }",
        "func f(all func(yield func(Corn) bool)) { for c := range all { c.Pick() } }",
    ],
)
def test_the_receiver_is_known(code):
    check(f"""
        --- crops.go
        package farm
        type Corn struct{{}}
        type Bean struct{{}}
        func (Bean) Pick() {{}}
        --- pick.go
        package farm
        func (c *Corn) Pick() {{}}
        --- main.go
        package farm
        {code}  //> Pick static pick.go:Corn.Pick
    """)


def test_fields_keys_and_foreign_members():
    check("""
        --- a.go
        package farm
        import ("sync"; "reflect")
        const Size = 1
        type Plot struct { sync.Mutex; Size int }
        func (p Plot) Dig() {}
        var a = []*Plot{{Size: 1}}     //> Size static a.go:Plot.Size
        var b = map[int]int{Size: 1}   //> Size static a.go:Size
        func f(p Plot) {
            p.Lock()                   //> Lock external
            p.Gone()                   //> Gone unresolved (missing_member)
            reflect.ValueOf(p).MethodByName("Dig")  //> Dig dynamic a.go:Plot.Dig
        }
    """)


def test_interfaces_are_implemented_by_signature():
    resolver = check("""
        --- tool.go
        package farm
        type User interface { Use(depth int) error }
        type Tool interface { User; Clean() }
        type Hoe struct{}
        type Word string
        type Half struct{}
        type Shed struct{ Tool }
        func f(t Tool) { t.Use(1) }  //> Use static tool.go:User.Use
        --- methods.go
        package farm
        func (Hoe) Use(n int) error
        func (Hoe) Clean()
        func (Word) Use(n string) error
        func (Word) Clean()
        func (Half) Use(n int) error
    """)

    def labels(question, wanted):
        return [label(resolver, found) for found in question(symbol_of(resolver, wanted))]

    assert labels(resolver.subclasses, "tool.go:Tool") == ["tool.go:Hoe", "tool.go:Shed"]
    assert labels(resolver.overrides, "tool.go:User.Use") == ["methods.go:Hoe.Use", "methods.go:Half.Use"]
    assert labels(resolver.overridden, "methods.go:Hoe.Clean") == ["tool.go:Tool.Clean"]
    assert labels(resolver.members, "tool.go:Word") == ["methods.go:Word.Use", "methods.go:Word.Clean"]
    assert labels(resolver.unimplemented, "tool.go:Shed") == []


def test_definitions_and_call_shapes():
    source = """package farm
        // Dig turns the soil.
        func (p *Plot) Dig(a, b int, rest ...string) error { one(1, 2); two(xs...); three(pair()) }
        func TestDig(t *testing.T) {}
        func Testify(t *testing.T) {}
        func TestMain(m *testing.M) {}
    """
    facts = extract("go", source.encode())
    dig = facts.definitions[1]
    assert (dig.qualified, dig.docstring, dig.exported) == ("Plot.Dig", "Dig turns the soil.", True)
    assert dig.signature == "func (p *Plot) Dig(a, b int, rest ...string) error"
    assert [(p.name, p.kind) for p in dig.parameters] == [("a", "positional"), ("b", "positional"), ("rest", "rest")]
    assert [found.name for found in facts.definitions if "test" in found.modifiers] == ["TestDig"]
    shapes = {r.name: (r.arguments.positional, r.arguments.star) for r in facts.references if r.arguments}
    # A call as the only argument may give any number of values.
    assert shapes == {"one": (2, False), "two": (0, True), "three": (1, True), "pair": (0, False)}


def test_deep_and_circular_code_ends():
    source = "package p\ntype A B\ntype B A\ntype C struct{ *C }\nfunc f(a A, c C) { a.X(); c.X(); "
    resolver = resolver_of({"a.go": source + "f(" * 2000 + ")" * 2000 + " }"})
    assert len(resolver.references(symbol_of(resolver, "a.go:f"))) == 2000
