#!lua flags=allow-oom
-- The queue name, then six arguments for each completed job.
local queue_key, now = ensure_queue(ARGV[1]), get_time()

-- Returns false if the request has timed out.
local function send_response(token, message)
  if call('DEL', make_key('request', token)) == 0 then return false end
  call('RPUSH', make_key('reply', token), message)
  call('EXPIRE', make_key('reply', token), 10)
  return true
end

-- Returns the seq of the next result.
local function publish_result(uid, seq, accepted_at, message)
  local size, stream_key = #message + RESULT_OVERHEAD_BYTES, make_key('stream', uid)
  local previous_accepted_at = call('HGET', stream_key, 'published') or 0
  call('XADD', make_key('results', uid), seq .. '-1',
    'data', message, 'accepted', accepted_at, 'finished', now, 'previous', previous_accepted_at)
  call('RPUSH', make_key('ledger', uid), cmsgpack.pack(size, now))
  call('HINCRBY', stream_key, 'kept_bytes', size)
  call('HSET', stream_key, 'done', seq + 1, 'published', accepted_at)
  return seq + 1
end

-- Returns false if the stream was deleted.
local function publish_in_order(uid, seq, accepted_at, message)
  local next_result_seq, out_of_order_key = get_numeric_fields(uid, 'done'), make_key('early', uid)
  if not next_result_seq then return false end
  if seq > next_result_seq then
    call('HSET', out_of_order_key, seq, cmsgpack.pack(accepted_at, message))
    return true
  end
  while true do
    next_result_seq = publish_result(uid, next_result_seq, accepted_at, message)
    local next_result = call('HGET', out_of_order_key, next_result_seq)
    if not next_result then return true end
    call('HDEL', out_of_order_key, next_result_seq)
    accepted_at, message = cmsgpack.unpack(next_result)
  end
end

for index = 2, #ARGV, 6 do
  local entry_id, owner_id, seq, accepted_at, message, report = unpack(ARGV, index, index + 5)
  -- XACK succeeds only for the first worker that commits a job.
  if call('XACK', queue_key, CONSUMER_GROUP, entry_id) == 1 then
    call('XDEL', queue_key, entry_id)
    local is_delivered
    if seq == '' then
      is_delivered = send_response(owner_id, message)
    else
      is_delivered = publish_in_order(owner_id, tonumber(seq), accepted_at, message)
    end
    if is_delivered and call('RPUSH', make_key('reports'), report) > MAX_REPORTS then
      call('LPOP', make_key('reports'))
    end
  end
end
