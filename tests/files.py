"""Plain writers for every genotype format, from their specifications, and small inputs made with them.

Genotypes are [SNP, sample] numbers of alternate alleles, with -1 for missing.
"""

import bed_reader
import numpy as np
import pandas as pd
import zarr

FORMATS = ["vcf", "bed", "text", "geno", "tgeno"]
_FIELDS = {"GT": "Number=1,Type=String", "PL": "Number=G,Type=Integer", "AD": "Number=R,Type=Integer"}
_FIELDS |= {"GL": "Number=G,Type=Float", "GP": "Number=G,Type=Float", "DS": "Number=A,Type=Float"}
_CALLS = np.array([[0, 0], [0, 1], [1, 1], [-1, -1]])


def sites_for(snps, contigs=("1", "2")):
    rows = np.arange(snps)
    return pd.DataFrame(
        {
            "chrom": np.array(contigs)[rows * len(contigs) // snps],
            "pos": 100 + 50 * rows,
            "id": [f"rs{row}" for row in rows],
            "ref": np.array(list("ACGT"))[rows % 4],
            "alt": np.array(list("GTAC"))[rows % 4],
        }
    )


def sample_ids(count):
    return [f"S{number}" for number in range(count)]


def write_vcf(path, sites, ids, calls, fields="GT", info="."):
    """`calls` are the samples' cells, which hold these fields."""
    lines = ["##fileformat=VCFv4.2", *(f"##contig=<ID={name}>" for name in dict.fromkeys(sites.chrom))]
    lines.append('##INFO=<ID=RAF,Number=A,Type=Float,Description="In the panel">')
    lines += [f'##FORMAT=<ID={name},{_FIELDS[name]},Description="{name}">' for name in fields.split(":")]
    lines.append("\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *ids]))
    for site, row in zip(sites.itertuples(), calls, strict=True):
        lines.append("\t".join([site.chrom, str(site.pos), site.id, site.ref, site.alt, ".\t.", info, fields, *row]))
    path.write_text("\n".join(lines) + "\n")
    return path


def _hash(ids):
    whole = 0
    for name in ids:
        one = 0
        for byte in name.encode():
            one = (23 * one + byte) % 2**32
        whole = (17 * whole % 2**32) ^ one
    return whole


def pack(rows, row_bytes):
    codes = np.zeros((len(rows), 4 * row_bytes), np.uint8)
    codes[:, : rows.shape[1]] = rows
    return np.packbits(np.stack([codes >> 1, codes & 1], axis=2).reshape(len(rows), -1), axis=1).tobytes()


def write_companions(prefix, sites, ids):
    """Write .ind and .snp, and return the text of a packed GENO's header."""
    prefix.with_suffix(".ind").write_text("".join(f"  {name} U pop\n" for name in ids))
    lines = (f"  {s.id}  {s.chrom} 0.0 {s.pos} {s.ref} {s.alt}\n" for s in sites.itertuples())
    prefix.with_suffix(".snp").write_text("".join(lines))
    return f"GENO {len(ids)} {len(sites)} {_hash(ids):x} {_hash(sites.id):x}".encode()


def write_vcf_zarr(path, sites, ids, calls, zarr_format=2):
    """As bio2zarr lays it out, with chunks along samples too and the smallest integers that will do."""
    group, (contig, contigs) = zarr.create_group(path, zarr_format=zarr_format), pd.factorize(sites.chrom)
    group.create_array("call_genotype", data=np.int8(calls), chunks=(700, 64, calls.shape[2]), fill_value=0)
    group.create_array("variant_contig", data=np.int8(contig))
    group.create_array("variant_position", data=np.int32(sites.pos))
    text = {"variant_id": sites.id, "variant_allele": sites[["ref", "alt"]], "contig_id": contigs, "sample_id": ids}
    for name, values in text.items():
        group.create_array(name, shape=np.shape(values), dtype=str)[...] = np.array(values, object)
    return path


def write_package(folder, bed, janno=None):
    folder.mkdir(exist_ok=True)
    names = {key: f"../{bed.stem}.{suffix}" for key, suffix in (("geno", "bed"), ("snp", "bim"), ("ind", "fam"))}
    lines = ["genotypeData:", "  format: PLINK", *(f"  {key}File: {name}" for key, name in names.items())]
    (folder / "POSEIDON.yml").write_text("\n".join([*lines, f"jannoFile: {janno}" if janno else ""]))
    return folder


def write_genotypes(prefix, form, genotypes, sites=None, ids=None):
    snps, samples = genotypes.shape
    sites, ids = sites_for(snps) if sites is None else sites, ids or sample_ids(samples)
    if form == "vcf":
        return write_vcf(prefix.with_suffix(".vcf"), sites, ids, np.array(["0/0", "0/1", "1/1", "./."])[genotypes])
    if form == "bed":
        properties = {"iid": ids, "sid": sites.id, "chromosome": sites.chrom, "bp_position": sites.pos}
        properties |= {"allele_1": sites.alt, "allele_2": sites.ref}
        bed_reader.to_bed(
            prefix.with_suffix(".bed"), np.where(genotypes < 0, -127, genotypes).astype(np.int8).T, properties
        )
        return prefix.with_suffix(".bed")
    if form == "vcz":
        return write_vcf_zarr(prefix.with_suffix(".vcz"), sites, ids, _CALLS[genotypes])
    if form == "poseidon":
        return write_package(prefix, write_genotypes(prefix, "bed", genotypes, sites, ids))
    header, references = write_companions(prefix, sites, ids), 2 - genotypes
    if form == "text":
        content = b"".join(row.tobytes() + b"\n" for row in np.frombuffer(b"0129", np.uint8)[references])
    elif form == "geno":
        row_bytes = max(48, -(-samples // 4))
        content = header.ljust(row_bytes, b"\0") + pack(references, row_bytes)
    else:
        content = (b"T" + header).ljust(48, b"\0") + pack(references.T, -(-snps // 4))
    prefix.with_suffix(".geno").write_bytes(content)
    return prefix.with_suffix(".geno")


def write_samples(path, dates, ids=None, **columns):
    pd.DataFrame({"id": ids or sample_ids(len(dates)), "date_bp": dates, **columns}).to_csv(path, sep="\t", index=False)
    return path


def cohort(snps=200, samples=60, diploid=0, missing=0.2, seed=0):
    """Genotypes and dates, over generations 0 to 40 in steps of 10. The first `diploid` samples are diploid."""
    random = np.random.default_rng(seed)
    frequency = random.uniform(0.05, 0.95, (snps, 1))
    first, second = (random.random((snps, samples)) < frequency for _ in range(2))
    genotypes = first.astype(int) + np.where(np.arange(samples) < diploid, second, first)
    return np.where(random.random(genotypes.shape) < missing, -1, genotypes), 290 * (np.arange(samples) % 5)


def write_cohort(folder, form="geno", **options):
    genotypes, dates = cohort(**options)
    return write_genotypes(folder / "cohort", form, genotypes), write_samples(folder / "samples.tsv", dates)


def dosages(data):
    """A genotype store's calls, as the writers here take them."""
    calls = data["call_genotype"].to_numpy()
    return np.where(calls[..., 0] < 0, -1, calls.sum(axis=2))


def snapshot(folder):
    """Every file's content and time, so that a test can tell that nothing was touched."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != "lock")
    return {path.relative_to(folder): (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
