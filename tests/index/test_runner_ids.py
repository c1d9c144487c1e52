def test_test_ids_are_the_runners_own(project, agent):
    go_test = 'package soil\nimport "testing"\nfunc TestDig(t *testing.T) { Dig() }\n'
    files = {"server/go.mod": "module example.com/farm // ours\n", "soil.ts": "export function Dig() {}\n"}
    files["soil.test.ts"] = 'import { Dig } from "./soil"\ndescribe("dig", () => { it("goes deep", () => Dig()) })\n'
    for folder in ("server", "server/soil"):
        files |= {f"{folder}/soil.go": "package soil\nfunc Dig() {}\n", f"{folder}/soil_test.go": go_test}
    answer = agent.get(f"/repos/{project(files, tested=False).name}/index/tests", symbol="Dig")
    assert {test["id"] for test in answer["results"]} == {
        "example.com/farm::TestDig",
        "example.com/farm/soil::TestDig",
        "soil.test.ts::dig > goes deep",
    }
