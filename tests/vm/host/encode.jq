# Works out perf's encodings from the vendors' JSON. The input is the JSON files of one or more
# CPUs, the preferred one first. Prints "NAME CONFIG CONFIG1" for each of $names.

def number:
  ascii_downcase | split(",")[0]
  | if startswith("0x")
    then .[2:] | explode | reduce .[] as $c (0; . * 16 + $c - (if $c > 57 then 87 else 48 end))
    else tonumber end;

def field($key): .[$key] // "0" | number;

def hex($width):
  (if . >= 16 or $width > 1 then . / 16 | floor | hex($width - 1) else "" end)
  + "0123456789abcdef"[. % 16:. % 16 + 1];

# jq's numbers have 53 bits, so a config is made in two halves.
def config:
  ((field("EventCode") / 256 | floor) + field("UMaskExt")) as $high
  | (field("EventCode") % 256 + (field("UMask") + field("RdWrMask")) * 256
     + field("EdgeDetect") * 262144 + field("Invert") * 8388608
     + field("CounterMask") * 16777216) as $low
  | "0x" + if $high > 0 then ($high | hex(1)) + ($low | hex(8)) else $low | hex(1) end;

# An offcore mask has the request in its low 16 bits and the response above them.
def offcore: if .Offcore == "1" then .mask // field("MSRValue") else 0 end;

def bit_or($other):
  if . == 0 or $other == 0 then . + $other
  else ([. % 2, $other % 2] | max) + 2 * (. / 2 | floor | bit_or($other / 2 | floor)) end;

# "EVENT.a+b" has the bits of both.
def combined($events):
  capture("^(?<event>.+)\\.(?<a>[^.]+)\\+(?<b>.+)")
  | $events["\(.event).\(.a)"] as $a | $events["\(.event).\(.b)"] as $b
  | $a + {UMask: ($a | field("UMask") | bit_or($b | field("UMask")) | tostring),
          mask: ($a | offcore | bit_or($b | offcore))};

# A request and a response that Intel publishes only in other pairs.
def composed_offcore($events):
  capture("^OCR\\.(?<request>[^.]+)\\.(?<response>.+)")
  | $events["OCR.\(.request).ANY_RESPONSE"] as $request
  | ($events["OCR.\("DEMAND_DATA_RD", "READS_TO_CORE").\(.response)"] | values | offcore) as $mask
  | $request + {mask: (($request | offcore) % 65536 + ($mask / 65536 | floor) * 65536)};

([inputs | (.Events? // .)[] | select(.EventName)] | reverse | INDEX(.EventName)) as $events
| $names | split(" ")[]
| . as $name
| first($events[$name] // combined($events) // composed_offcore($events))
| "\($name) \(config) 0x\(offcore | hex(1))"
