#!lua flags=allow-oom
-- The five fields of RetentionPolicy, then the queue names.
local max_bytes = tonumber(ARGV[1])
local min_age_seconds, max_age_seconds, idle_timeout_seconds, private_timeout_seconds =
  unpack(ARGV, 2, 5)
local now = get_time()
local WORKER_EXPIRY_SECONDS = 60
local MAX_TRIM_COUNT = 10000 -- per stream and call, because a script blocks all other clients

local function trim_results(uid)
  local sizes_key, trim_count = make_key('ledger', uid), 0
  local first_seq, next_result_seq, retained_bytes =
    get_numeric_fields(uid, 'first', 'done', 'kept_bytes')
  while first_seq + trim_count < next_result_seq and trim_count < MAX_TRIM_COUNT do
    local size, finished_at = cmsgpack.unpack(call('LINDEX', sizes_key, trim_count))
    local age_limit = retained_bytes > max_bytes and min_age_seconds or max_age_seconds
    if finished_at > now - age_limit then break end
    trim_count, retained_bytes = trim_count + 1, retained_bytes - size
  end
  if trim_count == 0 then return end
  first_seq = first_seq + trim_count
  call('LTRIM', sizes_key, trim_count, -1)
  call('XTRIM', make_key('results', uid), 'MINID', first_seq)
  call('HSET', make_key('stream', uid), 'first', first_seq, 'kept_bytes', retained_bytes)
end

local function remove_expired_workers(queue_name)
  local queue_key = ensure_queue(queue_name)
  call('ZREMRANGEBYSCORE', make_key('workers', queue_name), '-inf', now - WORKER_EXPIRY_SECONDS)
  for _, consumer in ipairs(call('XINFO', 'CONSUMERS', queue_key, CONSUMER_GROUP)) do
    local name, pending_count, idle_ms = consumer[2], consumer[4], consumer[6]
    if pending_count == 0 and idle_ms > 1000 * WORKER_EXPIRY_SECONDS then
      call('XGROUP', 'DELCONSUMER', queue_key, CONSUMER_GROUP, name)
    end
  end
end

local uids_by_id = call('HGETALL', make_key('ids'))
for index = 1, #uids_by_id, 2 do
  local id, uid = uids_by_id[index], uids_by_id[index + 1]
  local next_seq, next_result_seq, updated_at = get_numeric_fields(uid, 'next', 'done', 'touched')
  local is_idle = next_result_seq == next_seq and updated_at < now - idle_timeout_seconds
  local is_private = string.find(id, PRIVATE_ID_SEPARATOR, 1, true)
  if is_idle or (is_private and updated_at < now - private_timeout_seconds) then
    delete_stream(id, uid)
  else
    trim_results(uid)
  end
end
for index = 6, #ARGV do
  remove_expired_workers(ARGV[index])
end
