#!/bin/sh
# The HTTP API with nothing but curl: sh curl.sh [URL]. Start `eitflow serve` first.
set -eu
url=${1:-http://127.0.0.1:8000}
frame=@$(dirname "$0")/frame.json # two disks, simulated on the benchmark rig

send_request() {
  curl --silent --show-error --fail-with-body --header "Content-Type: application/json" "$@"
  echo
}

echo "One frame in, one result out:"
send_request "$url/v1/eit/star/posterior" --data "$frame" --output result.json
grep -o '"area":{[^}]*}' result.json

echo "The same frame through a stream, which shows at $url/?stream=curl:"
send_request "$url/v1/streams/curl" --request PUT --data '{"model": "star"}'
send_request "$url/v1/streams/curl/frames" --data "$frame"

echo "An inverse problem other than EIT:"
send_request "$url/v1/problems/elliptic/posterior" --data '{"observation": [27.5, 79.7]}' --output problem.json
grep -o '"mean":[^]]*]' problem.json
