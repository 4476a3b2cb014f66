#!lua flags=allow-oom
local stream_key = make_key('stream', ARGV[1])
if call('EXISTS', stream_key) == 1 then call('HSET', stream_key, 'touched', get_time()) end
