import io
import zipfile

import openpyxl


def links_of(network):
    return {
        (network.names[source], network.names[target]): weight
        for links in network.layers.values()
        for (source, target), weight in links.todok().items()
    }


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
            for cell in sheet[sheet.max_row]:
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type  # =1+1 is a name
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def pairs_of(network):
    return {frozenset(map(str, link)) for link in links_of(network)}
