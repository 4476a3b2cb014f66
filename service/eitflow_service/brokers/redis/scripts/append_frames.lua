#!lua
-- Six arguments, then seq, payload, processor_state and checksum for each frame. '' means absent.
local uid, etag, expected_next_seq, max_backlog, job_config, metadata = unpack(ARGV, 1, 6)
if is_stale(uid, etag) then return STALE_ERROR end

local stream_key, busy_key, now = make_key('stream', uid), make_key('busy:live'), get_time()
local next_seq, next_result_seq, config_version = get_numeric_fields(uid, 'next', 'done', 'setup')
if expected_next_seq ~= '' and tonumber(expected_next_seq) ~= next_seq then return STALE_ERROR end
local busy_count = call('SCARD', busy_key) + 1 - call('SISMEMBER', busy_key, uid)
local quota =
  math.max(math.floor(max_backlog / busy_count), math.min(max_backlog, MIN_BACKLOG_QUOTA))
local checksums_key = make_key('checksums', uid)

local function classify_used_seq(seq, checksum)
  local offset = 4 * (seq % CHECKSUM_COUNT)
  local stored = call('GETRANGE', checksums_key, offset, offset + 3)
  local missing = string.rep('\0', 4)
  if stored == '' or next_seq - seq > CHECKSUM_COUNT then stored = missing end
  if stored == checksum then return {'duplicate', seq} end
  return {stored == missing and 'unverified' or 'conflict', next_seq}
end

local function append_frame(seq, payload, checksum)
  if seq < next_seq then return classify_used_seq(seq, checksum) end
  if seq > next_seq then return {'ahead', next_seq} end
  if next_seq - next_result_seq >= quota then return {'full', next_seq} end
  if job_config ~= '' then
    configure_stream(uid, job_config, metadata)
    job_config, config_version = '', get_numeric_fields(uid, 'setup')
  end
  enqueue_job('live', uid, stream_key, cmsgpack.pack({uid, seq, config_version, now, payload}))
  next_seq = seq + 1
  call('SETRANGE', checksums_key, 4 * (seq % CHECKSUM_COUNT), checksum)
  call('HSET', stream_key, 'next', next_seq, 'touched', now, 'lease', now + PRODUCER_LEASE_SECONDS)
  return {'accepted', seq}
end

local results, processor_state = {}, ''
for index = 7, #ARGV, 4 do
  local result = append_frame(tonumber(ARGV[index]) or next_seq, ARGV[index + 1], ARGV[index + 3])
  if result[1] == 'accepted' and ARGV[index + 2] ~= '' then processor_state = ARGV[index + 2] end
  table.insert(results, result)
end
if processor_state ~= '' then call('HSET', stream_key, 'memory', processor_state) end
return results
