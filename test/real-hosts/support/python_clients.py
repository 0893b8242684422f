"""Runs one task in each named client, and prints a line of JSON for each: the calls that ran, and the answer.

Each client finds its model through the environment, and fails on a tool that it did not offer.
"""

import asyncio
import json
import sys

import ollama
from agents import Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel, Runner, function_tool, set_tracing_disabled
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI

MODEL = "local-model"
ran = []


def record(label: str, tags: list[str]) -> str:
    """Stores a label."""
    ran.append({"label": label, "tags": tags})
    return "stored"


async def run_agent(model_type, streamed, **options):
    agent = Agent(name="agent", model=model_type(MODEL, AsyncOpenAI(max_retries=0)), tools=[function_tool(record)])
    if not streamed:
        return (await Runner.run(agent, "go", **options)).final_output
    result = Runner.run_streamed(agent, "go", **options)
    async for _event in result.stream_events():
        pass
    return result.final_output


def run_ollama(streamed):
    messages = [{"role": "user", "content": "go"}]
    while True:
        reply = ollama.chat(MODEL, messages, tools=[record], stream=streamed)
        pieces = [each.message for each in (reply if streamed else [reply])]
        content = "".join(piece.content for piece in pieces)
        calls = [call for piece in pieces for call in piece.tool_calls or []]
        if not calls:
            return content
        messages.append({"role": "assistant", "content": content, "tool_calls": calls})
        for call in calls:
            result = {"record": record}[call.function.name](**call.function.arguments)
            messages.append({"role": "tool", "tool_name": call.function.name, "content": result})


def run_langchain(streamed, **options):
    tools = {"record": tool(record)}
    model = ChatOpenAI(model=MODEL, streaming=streamed, max_retries=0, **options).bind_tools(list(tools.values()))
    messages = [HumanMessage("go")]
    while (reply := model.invoke(messages)).tool_calls:
        messages += [reply, *(tools[call["name"]].invoke(call) for call in reply.tool_calls)]
    return reply.text


CLIENTS = {
    "agents-chat": lambda streamed: asyncio.run(run_agent(OpenAIChatCompletionsModel, streamed)),
    "agents-responses": lambda streamed: asyncio.run(run_agent(OpenAIResponsesModel, streamed)),
    "agents-stateful": lambda streamed: asyncio.run(
        run_agent(OpenAIResponsesModel, streamed, auto_previous_response_id=True)
    ),
    "langchain-chat": run_langchain,
    "langchain-responses": lambda streamed: run_langchain(streamed, use_responses_api=True),
    "ollama": run_ollama,
}

set_tracing_disabled(True)
for name in sys.argv[1:]:
    for is_streamed in (False, True):
        ran.clear()
        answer = CLIENTS[name](is_streamed)
        print(json.dumps({"client": name, "ran": ran, "answer": answer}), flush=True)
