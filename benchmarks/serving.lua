-- For wrk. The argument is a file of JSON bodies, one a line, which are POSTed in turn.
-- An empty line is a GET.
local threads, requests, turn = {}, {}, 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  good, shed, wrong = 0, 0, 0
  for body in io.lines(args[1]) do
    local post = wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body)
    table.insert(requests, body == "" and wrk.format("GET", nil, {}) or post)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function response(status, headers)
  if status == 200 then
    good = good + 1
  elseif status == 503 and headers["retry-after"] then
    shed = shed + 1
  else
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local thread, errors = threads[1], summary.errors
  io.write(string.format(
    "%d %d %d %f %f %f\n",
    thread:get("good"),
    thread:get("shed"),
    thread:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration / 1e6,
    latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3
  ))
end
