-- Makes wrk send the lines of a file in turn, so that no two requests in a row are alike.
local requests, sent = {}, 0

function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end

function request()
  sent = sent % #requests + 1
  return requests[sent]
end

-- `errors.status` counts statuses from 400 up. A `response` function would make wrk the limit.
function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.status + errors.read + errors.write + errors.timeout
  print(summary.requests, summary.duration, latency:percentile(99), failed)
end
