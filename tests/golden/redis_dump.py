"""Dumping, restoring and describing the contents of a Redis database, with no eitflow code."""

import msgpack

from tests.golden.service_client import unpack_message

PREFIX = "eitflow:v1:"
RIG_DIGEST_SIZE = 8
MAX_PENDING_COUNT = 100


def dump_database(client):
    """Return {key: [type, value]}. Unlike DUMP's output, it suits any version of Redis."""
    readers = {
        "string": client.get,
        "hash": client.hgetall,
        "list": lambda key: client.lrange(key, 0, -1),
        "set": lambda key: sorted(client.smembers(key)),
        "zset": lambda key: dict(client.zrange(key, 0, -1, withscores=True)),
        "stream": lambda key: _dump_stream(client, key),
    }
    types = {key.decode(): client.type(key).decode() for key in sorted(client.keys())}
    return {key: [key_type, readers[key_type](key)] for key, key_type in types.items()}


def _dump_stream(client, key):
    groups = [
        {
            "name": group["name"],
            "last_id": group["last-delivered-id"],
            "pending": client.xpending_range(key, group["name"], "-", "+", MAX_PENDING_COUNT),
        }
        for group in client.xinfo_groups(key)
    ]
    return {"entries": client.xrange(key), "groups": groups}


def restore_database(client, dump):
    """Write the output of `dump_database`. No restored key expires."""
    writers = {
        "string": client.set,
        "hash": lambda key, value: client.hset(key, mapping=value),
        "list": lambda key, value: client.rpush(key, *value),
        "set": lambda key, value: client.sadd(key, *value),
        "zset": client.zadd,
        "stream": lambda key, value: _restore_stream(client, key, value),
    }
    for key, (key_type, value) in dump.items():
        writers[key_type](key, value)


def _restore_stream(client, key, stream):
    for entry_id, fields in stream["entries"]:
        client.xadd(key, fields, entry_id)
    for group in stream["groups"]:
        client.xgroup_create(key, group["name"], group["last_id"], mkstream=True)
        for entry in group["pending"]:
            entry_ids, delivery_count = [entry["message_id"]], entry["times_delivered"]
            consumer = entry["consumer"]
            client.xclaim(
                key, group["name"], consumer, 0, entry_ids, retrycount=delivery_count, force=True
            )


def get_request_tokens(dump):
    """Return the token of the one-shot job in each queue, by the queue's name."""
    return {
        queue_name: fields[b"owner"].decode().rpartition(":")[2]
        for queue_name in ("live", "refine")
        for _, fields in dump[f"{PREFIX}queue:{queue_name}"][1]["entries"]
        if fields[b"source"] == b"requests"
    }


def describe_database(dump):
    """Decode every value of a dump, and replace random uids and tokens in its keys by names."""
    names = {uid.decode(): name.decode() for name, uid in dump[f"{PREFIX}ids"][1].items()}
    names |= {token: f"{queue_name}-job" for queue_name, token in get_request_tokens(dump).items()}
    description = {}
    for key, (key_type, value) in dump.items():
        stable_key = ":".join(names.get(part, part) for part in key.split(":"))
        decode_value = _DECODERS.get(key.removeprefix(PREFIX).partition(":")[0], len)
        description[stable_key] = {"type": key_type, "value": decode_value(value)}
    return dict(sorted(description.items()))


def _decode_fields(fields):
    return {name.decode(): value for name, value in sorted(fields.items())}


def _decode_stream_state(fields):
    state = _decode_fields(fields)
    notes, memory = state.pop("notes"), state.pop("memory", None)
    decoded = {name: value.decode() for name, value in state.items()}
    decoded["notes"] = unpack_message(notes)
    if memory:
        decoded["rig_digest"] = memory[:RIG_DIGEST_SIZE].hex()
        decoded["memory"] = unpack_message(memory[RIG_DIGEST_SIZE:])
    return decoded


def _decode_job(data):
    # Lua packs binary data as msgpack strings.
    owner, seq, setup, accepted, payload = msgpack.unpackb(data, raw=True)
    setup = unpack_message(setup) if isinstance(setup, bytes) else setup
    job = {"owner": owner, "seq": seq, "setup": setup, "accepted": float(accepted)}
    return job | {"payload": unpack_message(payload)}


def _decode_queue(stream):
    return {
        "entries": [
            _decode_fields(fields) | {"job": _decode_job(fields[b"job"])}
            for _, fields in stream["entries"]
        ],
        "groups": [group["name"].decode() for group in stream["groups"]],
    }


def _decode_results(stream):
    return {
        entry_id.decode(): _decode_fields(fields) | {"data": unpack_message(fields[b"data"])}
        for entry_id, fields in stream["entries"]
    }


def _unpack_sequence(data):
    unpacker = msgpack.Unpacker(raw=True)
    unpacker.feed(data)
    return list(unpacker)


# By the first part of the key. Any other key is described by its length.
_DECODERS = {
    "ids": _decode_fields,
    "stream": _decode_stream_state,
    "setups": lambda setups: {key.decode(): unpack_message(data) for key, data in setups.items()},
    "retired": _decode_fields,
    "results": _decode_results,
    "ledger": lambda entries: [len(_unpack_sequence(entry)) for entry in entries],
    "early": lambda results: {
        seq.decode(): {"data": unpack_message(_unpack_sequence(data)[1])}
        for seq, data in results.items()
    },
    "queue": _decode_queue,
    "waiting": lambda entries: [_decode_job(_unpack_sequence(entry)[1]) for entry in entries],
    "reports": lambda reports: [unpack_message(report) for report in reports],
    "workers": lambda workers: sorted({worker.split()[0].decode() for worker in workers}),
}
