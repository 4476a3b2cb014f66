"""The gateway and the worker still write the released key names, hash fields and msgpack keys."""

import msgpack

from tests.golden.redis_dump import describe_database
from tests.golden.redis_scenario import run_scenario
from tests.golden.release import IS_RECORDING, REDIS_DUMP_PATH
from tests.golden.snapshot import create_snapshot, find_differences

# Clock readings and sizes vary. The results' values are checked by test_redis_upgrade.py.
TYPE_ONLY_KEYS = ("touched", "kept_bytes", "data")


def test_written_keys_and_fields(inputs, start_redis, start_gateway, start_worker):
    dump = run_scenario(inputs, start_redis, start_gateway, start_worker)
    if IS_RECORDING:
        REDIS_DUMP_PATH.write_bytes(msgpack.packb(dump))
    released_dump = msgpack.unpackb(REDIS_DUMP_PATH.read_bytes())
    actual = create_snapshot(describe_database(dump), TYPE_ONLY_KEYS)
    expected = create_snapshot(describe_database(released_dump), TYPE_ONLY_KEYS)
    differences = list(find_differences(actual, expected))
    assert not differences, "\n".join(differences[:30])
