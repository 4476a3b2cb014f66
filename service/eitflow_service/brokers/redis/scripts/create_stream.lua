#!lua
local id, uid, first_seq, max_streams, job_config, metadata, has_new_producer = unpack(ARGV)
if call('HEXISTS', make_key('ids'), id) == 1 then return STALE_ERROR end
if call('HLEN', make_key('ids')) >= tonumber(max_streams) then return false end
call('HSET', make_key('ids'), id, uid)
call('HSET', make_key('stream', uid),
  'next', first_seq, 'done', first_seq, 'first', first_seq, 'kept_bytes', 0)
configure_stream(uid, job_config, metadata, has_new_producer)
return get_snapshot(id, uid)
