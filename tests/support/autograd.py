"""Oracles for captured graphs: torchviz, and a real backward pass."""

from tests.support.dumps import read


def fingerprints(labels, inputs):
    """Names each node by its label and all that feeds it, in order: ids differ between runs."""
    known = {}

    def fingerprint(node):
        if node not in known:
            known[node] = hash((labels[node], *map(fingerprint, inputs[node])))
        return known[node]

    return {node: fingerprint(node) for node in labels}


def fingerprints_of(nodes):
    """Leaves out what torchviz does not draw: parameters and outputs that take no gradient."""
    ops = [node for node in nodes if node["kind"] in ("op", "output") and node["inputs"]]
    used = {id for node in ops for id in node["inputs"]} | {node["id"] for node in ops}
    drawn = [node for node in nodes if node["id"] in used]
    return fingerprints(
        {node["id"]: "" if node["kind"] == "output" else node["label"] for node in drawn},
        {node["id"]: node["inputs"] for node in drawn},
    )


def from_torchviz(digraph):
    (graph,) = read(digraph.source).graphs
    # torchviz also draws saved tensors and the bases of views, which are no part of autograd.
    nodes = [node for node in graph.nodes if node.kind not in ("view base", "saved tensor")]
    feeders = {node for node in nodes if node.kind != "output"}
    return fingerprints(
        {node.outputs[0].name: "" if node.kind == "output" else node.label for node in nodes},
        {
            n.outputs[0].name: [use.name for use in n.inputs if use.value.node in feeders]
            for n in nodes
        },
    )


def gradients_in_a_real_run(outputs):
    """A gradient has the shape and dtype of the forward output that it belongs to."""
    gradients, pending = {}, [output.grad_fn for output in outputs]
    while pending:
        function = pending.pop()
        if function is not None and function not in gradients:
            gradients[function] = None
            function.register_prehook(lambda grads, f=function: gradients.update({f: grads}))
            pending += [each for each, _ in function.next_functions]
    return gradients
