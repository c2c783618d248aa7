"""PDFs written by hand, for the traits that Pillow can't give them."""


def write_pdf(path, page, *objects, catalog=""):
    """A PDF of one page with the entries `page`. Further objects are numbered from 4."""
    bodies = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R{page}>>",
        *objects,
    ]
    text, table = "%PDF-1.7\n", f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(text):010d} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<</Size {len(bodies) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF"
    path.write_text(text + table + trailer, newline="")
    return path


def pdf_stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"


def write_stamped_pdf(path, kind="/Subtype/Widget/FT/Sig/T(one)"):
    """A page whose only ink is a red block of 60 by 30 points, in an annotation."""
    return write_pdf(
        path,
        "/MediaBox[0 0 200 100]/Annots[4 0 R]",
        f"<</Type/Annot{kind}/F 4/P 3 0 R/Rect[20 40 80 70]/AP<</N 5 0 R>>>>",
        pdf_stream("1 0 0 rg 0 0 60 30 re f", "/Subtype/Form/BBox[0 0 60 30]"),
        catalog="/AcroForm<</Fields[4 0 R]/SigFlags 1>>" if "Widget" in kind else "",
    )
