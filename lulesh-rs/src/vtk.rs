//! The final mesh in VTK's XML formats: `.vtu` files with a piece for each rank, and a `.pvtu` index.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};

use crate::comm::{Reported, World};
use crate::error::Error;
use crate::hydro::Simulation;
use crate::simd::Row;

const VTK_HEXAHEDRON: u8 = 12;

/// The type, name and number of components of an array.
type Array = (&'static str, &'static str, usize);

const POSITION: Array = ("Float64", "position", 3);
const POINT_DATA: [Array; 2] = [("Float64", "velocity", 3), ("Float64", "speed", 1)];
const CELL_DATA: [Array; 6] = [
    ("Float64", "e", 1),
    ("Float64", "p", 1),
    ("Float64", "v", 1),
    ("Float64", "q", 1),
    ("Int32", "region", 1),
    ("Int32", "rank", 1),
];

/// Writes the files, and returns the name of the index. Ranks that share a file take turns.
pub fn save(
    world: &World,
    simulation: &Simulation,
    files: Option<u32>,
) -> Result<String, Reported> {
    let (rank, ranks) = (world.rank(), world.ranks());
    let files = files
        .map_or((ranks + 10) / 9, |files| files as usize)
        .min(ranks);
    let stem = format!("lulesh_plot_c{}", simulation.clock.cycle);
    let data_file = |number: usize| format!("{stem}_{number}.vtu");
    let failure = |target| move |cause| Error::Write { target, cause };

    for turn in 0..ranks.div_ceil(files) {
        let name = data_file(rank % files);
        let written = match rank / files == turn {
            true => append_piece(&name, simulation, turn == 0, rank + files >= ranks),
            false => Ok(()),
        };
        world.agree(written.map_err(failure(name)))?;
    }
    let name = format!("{stem}.pvtu");
    let written = match rank {
        0 => fs::write(&name, index((0..files).map(data_file))),
        _ => Ok(()),
    };
    world.agree(written.map_err(failure(name.clone())))?;
    Ok(name)
}

fn opening(kind: &str) -> String {
    format!("<?xml version=\"1.0\"?>\n<VTKFile type=\"{kind}\" version=\"1.0\">\n<{kind}>\n")
}

fn attributes((kind, name, components): Array) -> String {
    format!(r#"type="{kind}" Name="{name}" NumberOfComponents="{components}""#)
}

fn index(data_files: impl Iterator<Item = String>) -> String {
    let mut text = opening("PUnstructuredGrid");
    let sections: [(_, &[Array]); 3] = [
        ("PPoints", &[POSITION]),
        ("PPointData", &POINT_DATA),
        ("PCellData", &CELL_DATA),
    ];
    for (section, arrays) in sections {
        text += &format!("<{section}>\n");
        text.extend(
            arrays
                .iter()
                .map(|array| format!("<PDataArray {}/>\n", attributes(*array))),
        );
        text += &format!("</{section}>\n");
    }
    text.extend(data_files.map(|name| format!("<Piece Source=\"{name}\"/>\n")));
    text + "</PUnstructuredGrid>\n</VTKFile>\n"
}

fn append_piece(name: &str, simulation: &Simulation, first: bool, last: bool) -> io::Result<()> {
    let file = if first {
        File::create(name)
    } else {
        File::options().append(true).open(name)
    };
    let mut out = BufWriter::new(file?);
    if first {
        out.write_all(opening("UnstructuredGrid").as_bytes())?;
    }
    write_piece(&mut out, simulation)?;
    if last {
        writeln!(out, "</UnstructuredGrid>\n</VTKFile>")?;
    }
    out.flush()
}

fn write_piece(out: &mut impl Write, simulation: &Simulation) -> io::Result<()> {
    let (grid, domain) = (simulation.grid, &simulation.domain);
    let (nodes, elements) = (grid.nodes(), grid.elements());
    // Debug formatting is the shortest text that reads back exactly, with an exponent where needed.
    let number = |value: f64| format!("{value:?}");
    let vector = |[x, y, z, _]: &Row| format!("{x:?} {y:?} {z:?}");
    let speed = |[x, y, z, _]: &Row| number((x * x + y * y + z * z).sqrt());

    writeln!(
        out,
        r#"<Piece NumberOfPoints="{nodes}" NumberOfCells="{elements}">"#
    )?;
    writeln!(out, "<Points>")?;
    write_array(out, POSITION, domain.nodes.position.iter().map(vector))?;
    writeln!(out, "</Points>\n<Cells>")?;
    let corners = (0..elements).flat_map(|element| domain.mesh.nodes_of(element));
    write_array(out, ("Int64", "connectivity", 1), corners)?;
    write_array(
        out,
        ("Int64", "offsets", 1),
        (1..=elements).map(|count| 8 * count),
    )?;
    write_array(
        out,
        ("UInt8", "types", 1),
        (0..elements).map(|_| VTK_HEXAHEDRON),
    )?;
    writeln!(out, "</Cells>\n<PointData>")?;
    write_array(out, POINT_DATA[0], domain.nodes.velocity.iter().map(vector))?;
    write_array(out, POINT_DATA[1], domain.nodes.velocity.iter().map(speed))?;
    writeln!(out, "</PointData>\n<CellData>")?;
    let [reals @ .., region, rank] = CELL_DATA;
    let fields = [
        &domain.gas.energy,
        &domain.gas.pressure,
        &domain.shape.volume,
        &domain.gas.viscosity,
    ];
    for (array, field) in reals.into_iter().zip(fields) {
        write_array(
            out,
            array,
            field.as_flattened()[..elements].iter().copied().map(number),
        )?;
    }
    write_array(
        out,
        region,
        simulation.region_of_element.iter().map(|region| region + 1),
    )?;
    write_array(out, rank, (0..elements).map(|_| grid.rank))?;
    writeln!(out, "</CellData>\n</Piece>")
}

fn write_array(
    out: &mut impl Write,
    array: Array,
    values: impl Iterator<Item = impl Display>,
) -> io::Result<()> {
    writeln!(out, r#"<DataArray {} format="ascii">"#, attributes(array))?;
    for value in values {
        writeln!(out, "{value}")?;
    }
    writeln!(out, "</DataArray>")
}
