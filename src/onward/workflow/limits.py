"""The sizes past which input is refused."""

MEBIBYTE = 1 << 20

FILE_BYTES = 16 * MEBIBYTE
NESTING = 64
VALUES = 1_000_000
"""Keys and values in one file, each alias counted as what it stands for."""
EXPANDED_BYTES = 4 * FILE_BYTES
"""Text in one file, counted likewise."""
FOLDER_DEPTH = 6
NODES = 10_000
IDENTIFIER_LENGTH = 512
NUMBER_CHARACTERS = 3000
"""Even in hexadecimal, that is within the 4,300 digits that Python writes as text."""
RETRIES = 100
ARTIFACT_BYTES = 8 * MEBIBYTE
"""One playbook job's artifacts, as JSON."""
OUTPUT_BYTES = 256 * MEBIBYTE
"""One job's stored output."""
SNAPSHOT_BYTES = 128 * MEBIBYTE
"""The files of a project that go to a worker."""
CONTEXT_CHARACTERS = 65_536
CONTEXT_SECONDS = 2
CONTEXT_MEMORY = 256 * MEBIBYTE
