#!lua flags=allow-oom
-- Three arguments, then the entry ids whose leases to renew.
local queue_name, consumer, worker = unpack(ARGV, 1, 3)
call('ZADD', make_key('workers', queue_name), get_time(), worker)
for index = 4, #ARGV do
  -- JUSTID leaves the delivery count unchanged.
  call('XCLAIM', ensure_queue(queue_name), CONSUMER_GROUP, consumer, 0, ARGV[index], 'JUSTID')
end
