"""What matters to a campaign's targets."""

from frugalfit.arguments import check_probability
from frugalfit.campaign.embeddings import embedding_name
from frugalfit.campaign.molecules import feature_names
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.fitting.inputs import Population
from frugalfit.fitting.sensitivity import Indices, Sensitivity


def population_of(snapshot: Snapshot) -> Population:
    """Return the campaign's inputs and typical rows. A molecule or a text is one input, with all that is made from it."""
    settings = snapshot.ledger.settings
    derived = {name: feature_names(name) for name in settings.smiles}
    derived |= {name: [embedding_name(name)] for name in settings.text}
    return Population(snapshot.required_model(), snapshot.profile, snapshot.space_pool, derived)


def indices_of(snapshot: Snapshot, confidence: float) -> dict[str, Indices]:
    """Return each target's Sobol indices, by its name."""
    confidence = check_probability("confidence", confidence)
    snapshot.warn_of_doubts()
    sensitivity = Sensitivity(population_of(snapshot))
    return {name: sensitivity.indices(k, confidence) for k, name in enumerate(snapshot.ledger.settings.targets)}
