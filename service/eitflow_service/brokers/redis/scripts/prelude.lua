-- Prepended to every script. Key and field names are part of the stored format.
-- The keys, each prefixed with KEY_PREFIX:
--
--   ids                    hash    stream id -> uid
--   stream:UID             hash    the stream's state; see the fields below
--   setups:UID             hash    config version -> job config, while a job may need it
--   retired:UID            zset    superseded config versions, scored by the first seq after them
--   results:UID            stream  results in seq order; the entry id is SEQ-1
--   ledger:UID             list    {size, finished_at} of each result, so trimming reads no result
--   early:UID              hash    seq -> a result that finished out of order
--   checksums:UID          string  a ring buffer of the latest frames' checksums, 4 bytes each
--   queue:QUEUE            stream  jobs, read by CONSUMER_GROUP
--   busy:QUEUE             set     the sources that have an unread job in the queue
--   waiting:QUEUE:SOURCE   list    that source's remaining jobs
--   workers:QUEUE          zset    "ENGINE CONSUMER", scored by the time of its last heartbeat
--   request:TOKEN          string  exists while a gateway waits for a one-shot request
--   reply:TOKEN            list    that request's response
--   channel:ID             stream  a channel's unread chunks; see channels.py
--   reports                list    reports of completed jobs
--
-- The fields of stream:UID, with their names in StreamSnapshot where these differ:
--
--   version      incremented by each reconfiguration
--   configured   the time of the last reconfiguration
--   next         next_seq
--   done         next_result_seq
--   first        first_retained_seq
--   kept_bytes   retained_bytes
--   notes        metadata
--   memory       processor_state
--   setup        the current job config's version
--   since        the first seq that uses the current job config
--   touched      updated_at: the time of the last frame or reconfiguration
--   published    last_result_accepted_at
--   lease        lease_expires_at
--
-- A job is the msgpack array {owner_id, seq, config version, accepted_at, payload}. A one-shot
-- request has false as its seq, and the job config itself instead of a version.

local CONSUMER_GROUP = 'workers'
local STALE_ERROR = {err = 'STALE the stream has changed'}
local call = redis.call

local function make_key(...)
  return KEY_PREFIX .. table.concat({...}, ':')
end

local function get_time()
  local time = call('TIME')
  return time[1] + time[2] / 1e6
end

-- Returns the queue's key.
local function ensure_queue(queue_name)
  local queue_key = make_key('queue', queue_name)
  if call('EXISTS', queue_key) == 0 then
    call('XGROUP', 'CREATE', queue_key, CONSUMER_GROUP, 0, 'MKSTREAM')
  end
  return queue_key
end

-- A source has at most one unread job in the queue, which makes the queue a round robin.
local function enqueue_job(queue_name, source, owner_key, job)
  if call('SADD', make_key('busy', queue_name), source) == 1 then
    call('XADD', ensure_queue(queue_name), '*', 'source', source, 'owner', owner_key, 'job', job)
  else
    call('RPUSH', make_key('waiting', queue_name, source), cmsgpack.pack(owner_key, job))
  end
end

-- Returns the named fields of stream:UID as numbers, with false for a missing one.
local function get_numeric_fields(uid, ...)
  local values = call('HMGET', make_key('stream', uid), ...)
  for index, value in ipairs(values) do
    values[index] = tonumber(value) or false
  end
  return unpack(values)
end

-- Returns false if the stream does not exist. The version alone would repeat after a rollback.
local function get_etag(stream_key)
  local version, configured_at = unpack(call('HMGET', stream_key, 'version', 'configured'))
  return version and version .. ':' .. (configured_at or '')
end

-- Returns the fields of StreamSnapshot in order, with its counters and its times as lists.
local function get_snapshot(id, uid)
  local stream_key = make_key('stream', uid)
  local counters = call('HMGET', stream_key, 'version', 'next', 'done', 'first', 'kept_bytes')
  local metadata, processor_state = unpack(call('HMGET', stream_key, 'notes', 'memory'))
  local times = call('HMGET', stream_key, 'touched', 'published', 'lease')
  if times[3] and tonumber(times[3]) <= get_time() then times[3] = false end
  return {id, uid, get_etag(stream_key), counters, metadata, processor_state, times}
end

local function is_stale(uid, etag)
  return get_etag(make_key('stream', uid)) ~= etag
end

local function configure_stream(uid, job_config, metadata, has_new_producer)
  local stream_key, configs_key = make_key('stream', uid), make_key('setups', uid)
  local superseded_key = make_key('retired', uid)
  local version, now = call('HINCRBY', stream_key, 'version', 1), get_time()
  call('HSET', stream_key, 'notes', metadata, 'touched', now, 'configured', now)
  if has_new_producer == '1' then
    call('HSET', stream_key, 'lease', now + PRODUCER_LEASE_SECONDS)
    call('HDEL', stream_key, 'memory')
  end
  local old_version, old_first_seq, next_seq, next_result_seq =
    get_numeric_fields(uid, 'setup', 'since', 'next', 'done')
  if old_version then
    if call('HGET', configs_key, old_version) == job_config then return end
    -- A config that no frame used scores -1, so that it is deleted immediately.
    call('ZADD', superseded_key, old_first_seq == next_seq and -1 or next_seq, old_version)
  end
  for _, unused in ipairs(call('ZRANGE', superseded_key, '-inf', next_result_seq, 'BYSCORE')) do
    call('HDEL', configs_key, unused)
    call('ZREM', superseded_key, unused)
  end
  call('HSET', configs_key, version, job_config)
  call('HSET', stream_key, 'setup', version, 'since', next_seq)
end

local function delete_stream(id, uid)
  call('HDEL', make_key('ids'), id)
  local key_types =
    {'stream', 'setups', 'retired', 'results', 'ledger', 'early', 'checksums', 'waiting:live'}
  for _, key_type in ipairs(key_types) do
    call('UNLINK', make_key(key_type, uid))
  end
end
