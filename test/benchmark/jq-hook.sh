# A typical shell hook, for comparison: five jq calls and no schema.
payload=$(cat)
tool=$(jq -r .tool_name <<<"$payload")
input=$(jq -c .tool_input <<<"$payload")
nulls=$(jq '[.[] | nulls] | length' <<<"$input")
lists=$(jq '[.[] | strings | select(startswith("["))] | length' <<<"$input")
links=$(jq '[.[] | strings | select(contains("](http"))] | length' <<<"$input")
if ((nulls + lists + links > 0)); then echo "$tool looks wrong" >&2; fi
