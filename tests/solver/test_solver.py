import numpy as np
import pytest
import skfem
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve
from skfem.helpers import dot, grad
from skfem.models.poisson import mass, unit_load

from eitflow.eit.forward import BatchedSolver, compute_area_fractions
from eitflow.eit.geometry.mesh import BOUNDARY_SPACING, ElectrodeMesh, build_disk_mesh
from eitflow.numerics.network import SOLVE_CHUNK_SIZE

BOX_LENGTH, BOX_WIDTH, BOX_HEIGHT = 2, 1, 0.6


@pytest.fixture(scope="module")
def solver():
    return BatchedSolver(build_disk_mesh(refinement=0.5))


def sample_conductivity(mesh, seed, sample_count=1):
    return np.exp(np.random.default_rng(seed).normal(size=(sample_count, len(mesh.cells))))


def build_box_mesh(*electrode_predicates):
    """Mesh a box with tetrahedra. Each predicate selects boundary facets by their centroids."""
    axes = [np.linspace(0, extent, 5) for extent in (BOX_LENGTH, BOX_WIDTH, BOX_HEIGHT)]
    box = skfem.MeshTet.init_tensor(*axes)
    facets = tuple(
        box.facets[:, box.facets_satisfying(predicate, boundaries_only=True)].T
        for predicate in electrode_predicates
    )
    return ElectrodeMesh(box.p.T, box.t.T, facets)


def solve_with_scikit_fem(mesh, conductivity, contact_impedance, currents):
    """Solve the complete electrode model's block system directly, in double precision."""
    mesh_class, linear, constant = {
        2: (skfem.MeshTri, skfem.ElementTriP1, skfem.ElementTriP0),
        3: (skfem.MeshTet, skfem.ElementTetP1, skfem.ElementTetP0),
    }[mesh.dimension]
    fem_mesh = mesh_class(mesh.nodes.T.copy(), mesh.cells.T.copy())
    basis = skfem.Basis(fem_mesh, linear())
    sigma = basis.with_element(constant()).interpolate(conductivity)
    stiffness = skfem.BilinearForm(lambda u, v, w: w.sigma * dot(grad(u), grad(v)))
    block, loads = stiffness.assemble(basis, sigma=sigma), []
    boundary = fem_mesh.boundary_facets()
    for facets in mesh.electrode_facets:
        contact = basis.boundary(
            boundary[np.isin(fem_mesh.facets[:, boundary], facets).all(axis=0)]
        )
        block += mass.assemble(contact) / contact_impedance
        loads.append(unit_load.assemble(contact) / contact_impedance)
    loads = np.array(loads)
    system = sparse.bmat([[block, -loads.T], [-loads, np.diag(loads.sum(axis=1))]], "csc")
    sources = np.r_[np.zeros(basis.N), currents]
    potentials = np.r_[spsolve(system[:-1, :-1], sources[:-1]), 0][basis.N :]
    return potentials - potentials.mean()


def assert_matches_scikit_fem(mesh, contact_impedance):
    conductivity = sample_conductivity(mesh, seed=0)
    currents = np.random.default_rng(1).normal(size=mesh.electrode_count)
    currents -= currents.mean()

    transfer = BatchedSolver(mesh, contact_impedance).compute_transfer_matrices(conductivity)[0]

    expected = solve_with_scikit_fem(mesh, conductivity[0], contact_impedance, currents)
    np.testing.assert_allclose(transfer @ currents, expected, atol=2e-5)


@pytest.mark.parametrize(
    ("electrode_count", "coverage", "contact_impedance"),
    [(16, 0.5, 0.01), (7, 0.3, 0.2), (32, 0.6, 0.002)],
)
def test_triangles_match_scikit_fem(electrode_count, coverage, contact_impedance):
    assert_matches_scikit_fem(build_disk_mesh(electrode_count, coverage), contact_impedance)


def test_tetrahedra_with_unequal_electrodes_match_scikit_fem():
    mesh = build_box_mesh(
        lambda p: p[0] == 0,
        lambda p: (p[0] == BOX_LENGTH) & (p[1] < 0.5),
        lambda p: (p[1] == 0) & (abs(p[0] - 1) < 0.5) & (p[2] < 0.3),
        lambda p: (p[2] == 0) & (abs(p[0] - 0.75) < 0.25) & (p[1] > 0.75),
    )
    assert_matches_scikit_fem(mesh, contact_impedance=0.05)


def test_layers_and_contacts_of_a_box_add_in_series():
    """The potential is linear in each layer, so linear elements are exact."""
    mesh = build_box_mesh(lambda p: p[0] == 0, lambda p: p[0] == BOX_LENGTH)
    conductivity = np.where(mesh.centroids[:, 0] < 0.5, 0.25, 2)
    contact_impedance, currents = 0.1, np.array([1, -1])

    solver = BatchedSolver(mesh, contact_impedance)
    resistance = currents @ solver.compute_transfer_matrices(conductivity[None])[0] @ currents

    cross_section = BOX_WIDTH * BOX_HEIGHT
    expected = (0.5 / 0.25 + 1.5 / 2 + 2 * contact_impedance) / cross_section
    assert resistance == pytest.approx(expected, rel=1e-5)
    assert mesh.volumes.sum() == pytest.approx(BOX_LENGTH * cross_section)


@given(seed=st.integers(0, 2**32 - 1))
def test_transfer_matrix_is_reciprocal(solver, seed):
    transfer = solver.compute_transfer_matrices(sample_conductivity(solver.mesh, seed))[0]
    np.testing.assert_allclose(transfer, transfer.T, atol=1e-6)


@given(seed=st.integers(0, 2**32 - 1))
def test_higher_conductivity_never_increases_dissipated_power(solver, seed):
    base, increment = sample_conductivity(solver.mesh, seed, sample_count=2)
    before, after = solver.compute_transfer_matrices(np.stack([base, base + increment]))
    assert np.linalg.eigvalsh(before - after).min() > -1e-5


def test_sample_is_independent_of_its_batch(solver):
    conductivity = sample_conductivity(solver.mesh, seed=2, sample_count=SOLVE_CHUNK_SIZE + 3)
    batched = solver.compute_transfer_matrices(conductivity)
    for sample in (0, SOLVE_CHUNK_SIZE - 1, SOLVE_CHUNK_SIZE + 2):
        single = solver.compute_transfer_matrices(conductivity[[sample]])[0]
        assert np.array_equal(batched[sample], single)


def test_error_converges_as_h_squared_log_h():
    """The current density jumps at the electrodes' edges, which causes the logarithmic factor."""
    refinements = np.array([0.25, 0.5, 1, 2])
    transfers = []
    for refinement in refinements:
        mesh = build_disk_mesh(8, refinement=refinement)
        conductivity = np.exp(mesh.centroids @ [0.7, -0.4])[None]
        transfers.append(BatchedSolver(mesh, 0.5).compute_transfer_matrices(conductivity))

    changes = [np.linalg.norm(change) for change in np.diff(transfers, axis=0)]

    h = BOUNDARY_SPACING / refinements[:-1]
    assert np.polyfit(np.log(h), np.log(changes / -np.log(h)), 1)[0] == pytest.approx(2, abs=0.1)


def test_wrong_cell_count_is_rejected(solver):
    with pytest.raises(ValueError, match="conductivities"):
        solver.compute_transfer_matrices(np.ones((1, 5)))


@given(st.lists(st.integers(-5, 5), min_size=3, max_size=3))
def test_area_fractions_match_monte_carlo(levels):
    points = np.random.default_rng(0).dirichlet([1, 1, 1], 40_000)
    fraction = compute_area_fractions(np.array([levels], np.float32), np.array([[0, 1, 2]]))
    assert fraction[0, 0] == pytest.approx(np.mean(points @ levels > 0), abs=0.01)
