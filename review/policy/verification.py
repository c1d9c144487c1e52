from dataclasses import dataclass

from review.policy.setting import setting


@dataclass(frozen=True)
class VerificationPolicy:
    """Tests and sandbox"""

    python: str = setting("", "Interpreter", "The Python that runs the tests, with their dependencies installed.")
    test_command: str = setting(
        "", "Test command", "A shell command. {junit} is the report to write, and {tests} the tests to run."
    )
    sandbox: bool = setting(True, "Sandbox", "When off, a change's code runs with the server's own rights.")
    wall_seconds: int = setting(900, "Wall time (s)", "How long one run may take.")
    cpu_seconds: int = setting(1800, "CPU time (s)", "The processor time of one run, over all its processes.")
    memory_mb: int = setting(4096, "Memory (MiB)", "The memory of one run, over all its processes.", least=64)
    processes: int = setting(1024, "Processes", "How many processes and threads one run may have.", least=16)
    file_mb: int = setting(512, "File size (MiB)", "The largest file that a run may write.")
    disk_mb: int = setting(2048, "Disk (MiB)", "What a run may write to its tree, and to each temporary folder.")
    output_mb: int = setting(64, "Output (MiB)", "What a run may print before it is stopped.")
