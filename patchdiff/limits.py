"""The sizes beyond which the server refuses."""

MIB = 1024 * 1024

MAX_FILE_BYTES = 32 * MIB
MAX_REQUEST_BYTES = 64 * MIB
MAX_OPERATIONS = 10_000
MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 1024

# For one patch.
MAX_PATCH_LINES = 2_000_000
MAX_PATCH_FILES = 20_000
MAX_BYTES_HANDLED = 512 * MIB
# A step is about one line split off, indexed or compared.
MAX_STEPS = 20_000_000
