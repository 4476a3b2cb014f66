#!lua flags=allow-oom
local uid, etag, seconds = unpack(ARGV)
if is_stale(uid, etag) then return STALE_ERROR end
call('HSET', make_key('stream', uid), 'lease', get_time() + seconds)
