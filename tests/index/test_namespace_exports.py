from tests.support.resolving import check


def test_a_namespace_passes_on_what_its_file_imports():
    check("""
        --- hooks.d.ts
        export interface Hook {}
        --- farm.d.ts
        import { Hook } from './hooks'
        declare namespace farm {
          export type { Hook, Hook as Catch }
        }
        declare function farm(): void
        export = farm
        --- use.ts
        import { Hook } from './farm'   //> Hook static hooks.d.ts:Hook
        import { Catch } from './farm'  //> Catch static hooks.d.ts:Hook
    """)
