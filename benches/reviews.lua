-- For wrk: posts the lines of a file in turn, and prints the result as JSON.
-- The second argument is "paced" or "flat-out". With a third, an answer that lacks that text counts as wrong.

local requests, sent, expected = {}, 0, nil
local threads = {}
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body))
  end
  if args[2] ~= "paced" then
    delay = nil
  end
  expected = args[3]
  if not expected then
    response = nil -- wrk is faster when it need not keep the answers.
  end
end

function delay()
  return 1
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(_, _, body)
  if not body:find(expected, 1, true) then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  for _, thread in ipairs(threads) do
    failed = failed + thread:get("wrong")
  end
  print(string.format('{"answers": %d, "failed": %d, "microseconds": %d, "p99": %d}',
    summary.requests, failed, summary.duration, latency:percentile(99)))
end
