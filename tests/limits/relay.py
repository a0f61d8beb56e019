"""Limits of the relay, as an agent in a sandbox meets them."""

import json
import textwrap

from limits.probing import limit
from limits.table import MiB
from support.provider import Reply, ToolCall
from support.provider_dialects import ANSWERS
from support.runner import evidence

# `ask` gives None for a 200, and otherwise the answer. A probe's script sets `said`.
CLIENT = r"""
import http.client, json, os, socket, threading, urllib.parse
URL = urllib.parse.urlsplit(os.environ["URL"])
KEYS = {"authorization": "Bearer " + os.environ["KEY"], "x-api-key": os.environ["KEY"]}

def body(content="hi", **more):
    return json.dumps({"model": "small", "max_tokens": 9, "messages": [{"role": "user", "content": content}]} | more)

def with_schema(schema):
    return body(tools=[{"name": "t", "input_schema": "@"}]).replace('"@"', schema)

def ask(text, path="/v1/messages", head_bytes=0):
    head = f"POST {path} HTTP/1.1\r\nhost: relay\r\ncontent-type: application/json\r\ncontent-length: {len(text)}\r\n"
    head += "".join(f"{name}: {value}\r\n" for name, value in KEYS.items()) + "x-padding: x@\r\n\r\n"
    with socket.create_connection((URL.hostname, URL.port)) as line:
        line.sendall((head.replace("@", "x" * (head_bytes - len(head) + 1)) + text).encode())
        answer = http.client.HTTPResponse(line)
        answer.begin()
        reply = answer.read().decode()
    return None if answer.status == 200 else f"{answer.status} {reply}"
"""


def trial_of(lab, script):
    program = CLIENT + textwrap.dedent(script) + "\nprint(json.dumps(said))"
    env = {"URL": "{relay_url}", "KEY": "{relay_key}"}
    agent = lab.paddock.agent("client", python=program, dialects=["anthropic"], env=env)
    flags = ["--model", "lab/small", "--budget-usd", 1000, "--provider-wait", 0]
    return lab.paddock.run(lab.paddock.task(), agent, flags=flags, expect=None).trial


def said_by(lab, script):
    lab.provider.script = [Reply("hello")]
    process = evidence(trial_of(lab, script), "result.json")["agent_process"]
    assert process["exit_status"] == 0, process
    return json.loads(process["stdout"]["head"])


@limit("A request", fixture="lab")
def request_bytes(lab, size):
    return said_by(lab, f"said = ask(body().ljust({size}))")


@limit("A request's head", fixture="lab")
def head_bytes(lab, size):
    return said_by(lab, f"said = ask(body(), head_bytes={size})")


@limit("JSON values in a request", fixture="lab")
def request_values(lab, count):
    script = f"""
        others = 1 + sum(map(with_schema('{{"enum": [0]}}').count, ",[{{"))
        said = ask(with_schema(json.dumps({{"enum": [0] * ({count} - others + 1)}})))
    """
    return said_by(lab, script)


@limit("Levels of a request", fixture="lab")
def request_depth(lab, depth):
    inner = depth - len(["request", "tools", "tool"])
    return said_by(lab, f"""said = ask(with_schema('{{"a":' * {inner} + "1" + "}}" * {inner}))""")


@limit("A try's questions to the token counter", fixture="lab", full=True)
def counter_questions(lab, count):
    script = f"""
        question = json.dumps({{"model": "small", "messages": [{{"role": "user", "content": "hi"}}]}})
        *earlier, said = [ask(question, "/v1/messages/count_tokens") for _ in range({count})]
        assert not any(earlier)
    """
    return said_by(lab, script)


@limit("Connections that an agent has open at once", fixture="lab", says="waited", full=True)
def open_connections(lab, count):
    """Connections are accepted in order, and the kernel says how many have yet to be."""
    script = f"""
        def call(line):
            line.request("POST", "/v1/messages", body(), KEYS | {{"content-type": "application/json"}})
            answer = line.getresponse()
            assert answer.status == 200 and answer.read()

        *earlier, last = [http.client.HTTPConnection(URL.hostname, URL.port) for _ in range({count})]
        for line in earlier:
            line.connect()
        call(earlier[-1])
        last.connect()
        call(earlier[-1])
        call(earlier[-1])
        rows = [row.split() for row in open("/proc/net/tcp")]
        [queues] = [row[4] for row in rows if row[3] == "0A" and row[1].endswith(f":{{URL.port:04X}}")]
        said = "it waited" if int(queues.partition(":")[2], 16) else None
        if said:
            earlier[0].close()
        call(last)
    """
    return said_by(lab, script)


def trajectory_after(lab, script):
    lab.provider.script = [Reply("hello")]
    trial = trial_of(lab, f"{script}\nassert said is None, said")
    assert evidence(trial, "result.json")["agent_process"]["exit_status"] == 0
    return evidence(trial, "trajectory.json")


@limit("Steps of `trajectory.json`, besides a last reply", fixture="lab", says="cut short", full=True)
def trajectory_steps(lab, count):
    messages = f'[{{"role": "user", "content": str(number)}} for number in range({count})]'
    trajectory = trajectory_after(lab, f"said = ask(body(messages={messages}))")
    return None if len(trajectory["steps"]) == count + 1 else trajectory["notes"]


@limit("The text of those steps", fixture="lab", says="cut short", full=True)
def trajectory_bytes(lab, size):
    """A message that is repeated is recorded once, and so is within the limit on a try's traffic."""
    requests, rest = divmod(size - len("!"), 15 * MiB + len("hello"))
    script = textwrap.dedent(f"""
        def say(texts):
            return ask(body(messages=[{{"role": "user", "content": text}} for text in texts]))

        for number in range({requests}):
            assert say([str(number).ljust({MiB}, "x")] * 15) is None
        said = say(["y" * {rest}, "!"])
    """)
    trajectory = trajectory_after(lab, script)
    *texts, _ = (step["message"] for step in trajectory["steps"])
    assert sum(map(len, texts)) == size - (texts[-1] != "!")
    return None if texts[-1] == "!" else trajectory["notes"]


@limit("Levels of a tool's definition or arguments in `trajectory.json`", fixture="lab", says="raw")
def quoted_depth(lab, depth):
    inner = depth - len(["definition", "function"])
    trajectory = trajectory_after(lab, f"""said = ask(with_schema('{{"a":' * {inner} + "1" + "}}" * {inner}))""")
    [definition] = trajectory["agent"]["tool_definitions"]
    return None if "function" in definition else " ".join(definition)


def trouble_with(lab, script, **request):
    """Why a call that the provider answers by `script` makes the trial an error."""
    lab.provider.script = script
    trial = trial_of(lab, f"said = ask(body(**{request}))\nassert said is None, said")
    if trial["status"] == "error":
        return trial["detail"]
    assert evidence(trial, "result.json")["agent_process"]["exit_status"] == 0


def answer_to(lab, request, reply):
    return ANSWERS[request.dialect](request, reply, len(lab.provider.requests) - 1)


@limit("A reply", fixture="lab", full=True)
def reply_bytes(lab, size):
    def reply(request):
        least = len(json.dumps(answer_to(lab, request, Reply("x")).whole()))
        return Reply("x" * (size - least + 1))

    return trouble_with(lab, reply)


@limit("An event of a streamed reply", fixture="lab", full=True)
def event_bytes(lab, size):
    def calling(name_bytes):
        """Text would be sent in pieces, and a tool's name is not."""
        return Reply(tool_calls=[ToolCall("x" * name_bytes, {})])

    def reply(request):
        events = answer_to(lab, request, calling(1000)).events()
        largest = max(len(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n") for event in events)
        return calling(size - largest + 1000)

    return trouble_with(lab, reply, stream=True)


@limit("Retries of one call", fixture="lab", says="tried again")
def call_retries(lab, count):
    made = len(lab.provider.requests)
    busy = Reply("scripted", status=503, headers={"retry-after-ms": "1"})
    lab.provider.script = lambda _: busy if len(lab.provider.requests) - made <= count else Reply("hello")
    trial = trial_of(lab, "said = ask(body())")
    return "the trial was tried again" if trial["retries"] else None
