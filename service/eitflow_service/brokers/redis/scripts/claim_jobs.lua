#!lua flags=allow-oom
-- Returns an entry id after which new jobs will appear, or false if unread jobs may remain, and
-- {entry_id, delivery_count, job, its stream's etag} for each claimed job.
local queue_name, consumer, max_count = ARGV[1], ARGV[2], tonumber(ARGV[3])
local queue_key, claimed = ensure_queue(queue_name), {}

-- Discards the entry instead if its stream was deleted or its request has timed out.
local function claim_entry(entry, delivery_count)
  local entry_id, source, owner_key, job = entry[1], entry[2][2], entry[2][4], entry[2][6]
  local etag = source ~= 'requests' and get_etag(owner_key)
  if etag or call('EXISTS', owner_key) == 1 then
    table.insert(claimed, {entry_id, delivery_count, job, etag})
  else
    call('XACK', queue_key, CONSUMER_GROUP, entry_id)
    call('XDEL', queue_key, entry_id)
  end
end

local function enqueue_next_job(source)
  local waiting = call('LPOP', make_key('waiting', queue_name, source))
  if waiting then
    local owner_key, job = cmsgpack.unpack(waiting)
    call('XADD', queue_key, '*', 'source', source, 'owner', owner_key, 'job', job)
  else
    call('SREM', make_key('busy', queue_name), source)
  end
end

-- A job whose lease has expired is returned alone: if it crashes this worker too, no other job's
-- delivery count increases.
local lease_ms = math.floor(1000 * LEASE_SECONDS)
local expired = call('XPENDING', queue_key, CONSUMER_GROUP, 'IDLE', lease_ms, '-', '+', 1)[1]
if expired then
  claim_entry(call('XCLAIM', queue_key, CONSUMER_GROUP, consumer, 0, expired[1])[1], expired[4] + 1)
  if #claimed > 0 then return {false, claimed} end
end

while #claimed < max_count do
  local response =
    call('XREADGROUP', 'GROUP', CONSUMER_GROUP, consumer, 'COUNT', 1, 'STREAMS', queue_key, '>')
  if not response then break end
  local entry = response[1][2][1]
  enqueue_next_job(entry[2][2])
  claim_entry(entry, 1)
end

-- When no entry is unread, the last pending entry is the last entry of the queue.
local is_drained = #claimed < max_count
return {is_drained and (call('XPENDING', queue_key, CONSUMER_GROUP)[3] or '0-0'), claimed}
