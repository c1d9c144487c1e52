"""An answer says what it leaves out."""

FILES = {
    "go.mod": "module farm\n",
    "can.go": "package farm\ntype W interface{ Wet() }\ntype Can struct{}\n"
    "func (c Can) Wet() {}\nfunc f(w W) { w.Wet() }\n",
    "a.py": "class A:\n    def dig(self): return 1\n\ndef guess(x):\n    x.dig()\n\ndef above(y):\n    guess(y)\n",
    "App.vue": "<script>dig()</script>\n",
}


def test_notes_name_what_is_not_followed(project, agent):
    repository = project(FILES, tested=False)

    def notes(route, **query):
        return " ".join(agent.get(f"/repos/{repository.name}/index/{route}", **query)["notes"])

    assert "can.go:W.Wet" in notes("references", symbol="Can.Wet")
    assert "No indexed code" not in notes("references", symbol="Can.Wet")
    assert "not followed further: 1" in notes("impact", symbol="A.dig", depth=2)
    assert "not followed" not in notes("impact", symbol="guess", depth=2)
    assert "Files ending in .vue are not indexed" in notes("references", symbol="above")
