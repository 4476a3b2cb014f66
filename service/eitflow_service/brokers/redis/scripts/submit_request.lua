#!lua
local queue_name, token, max_pending, timeout_ms, job_config, payload = unpack(ARGV)
local pending_count = call('LLEN', make_key('waiting', queue_name, 'requests'))
  + call('SISMEMBER', make_key('busy', queue_name), 'requests')
if pending_count >= tonumber(max_pending) then return false end
local request_key = make_key('request', token)
call('SET', request_key, 1, 'PX', timeout_ms)
local job = cmsgpack.pack({token, false, job_config, get_time(), payload})
enqueue_job(queue_name, 'requests', request_key, job)
return true
